"""Keeps users' text from acting on a terminal or a shell."""

import re
import shlex
import sys


def printable(text: str) -> str:
    """Replace control, direction and other invisible characters with Python escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def shell_word(text: str) -> str:
    """Quote one word of a command that the user may paste into a shell."""
    if sys.platform != "win32":
        return shlex.quote(text)
    if re.fullmatch(r"[\w+=:./-]+", text):
        return text
    # Double quotes work in cmd, PowerShell and Git Bash, but the last two expand these in them.
    if re.search(r'[$`"]', text):
        return "'" + text.replace("'", "''") + "'"
    return f'"{text}"'

"""Splitting `FILE:NAME`."""

import os
import re

_DRIVE = re.compile(r"(?:\\\\[?.]\\)?[A-Za-z]:(?=[\\/])")
_SUFFIX_BEFORE_NAME = re.compile(r"\.\w+(?=:)")


def split_name(given: str | os.PathLike[str]) -> tuple[str, str | None]:
    """Return the file, and the name of an array or column in it, if one follows a colon.

    Both may hold colons themselves, as in `C:\\runs\\all.npz:lif1:v`. So the file is the shortest
    part that exists, unless the whole is a file or a folder.
    """
    text = os.fspath(given)
    drive = _DRIVE.match(text)
    start = drive.end() if drive else len(os.path.splitdrive(text)[0])
    colons = [place for place in range(start, len(text)) if text[place] == ":"]
    # The functions of os.path say False to a name that the system refuses; those of pathlib raise.
    if not colons or os.path.exists(text):  # noqa: PTH110
        return text, None
    for place in colons:
        if os.path.isfile(text[:place]):  # noqa: PTH113
            return text[:place], text[place + 1 :] or None
    # There is no such file. Name the likeliest one in the error.
    if suffix := _SUFFIX_BEFORE_NAME.search(text, start):
        return text[: suffix.end()], text[suffix.end() + 1 :]
    return text, None

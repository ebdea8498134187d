"""Keeps users' text from acting on a terminal."""


def printable(text: str) -> str:
    """Replace control, direction and other invisible characters with Python escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)

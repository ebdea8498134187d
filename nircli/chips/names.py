"""The names that a command needs before it loads anything large."""

from pathlib import Path

from nircli.toml_files import built_in_names

FOLDER = Path(__file__).parent / "data"
SCALINGS = ("channel", "global")


def chip_names() -> list[str]:
    return built_in_names(FOLDER)

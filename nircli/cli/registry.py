"""The commands, grouped as `nir --help` lists them, and loaded on demand."""

from importlib import import_module

import click

SECTIONS = {
    "Look and compare": ("diff", "show", "run", "hash", "find", "grad"),
    "Check": ("check", "fix"),
    "Edit": (
        "replace",
        "rewire",
        "insert",
        "remove",
        "rename",
        "extract",
        "flatten",
        "nest",
        "compose",
        "stamp",
        "simplify",
    ),
    "Port": ("convert", "quantize"),
    "Work with git": ("merge", "git"),
}
NAMES = tuple(name for names in SECTIONS.values() for name in names)


def load_command(name: str) -> click.Command:
    command: click.Command = import_module(f"nircli.cli.commands.{name}").command
    return command

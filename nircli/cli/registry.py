"""The commands, grouped as `nir --help` lists them, and loaded on demand."""

from importlib import import_module

import click

SECTIONS = {
    "Compare and look": ("diff", "show", "hash", "find", "grad"),
    "Run": ("run", "origin"),
    "Check": ("check", "fix"),
    "Port": ("convert", "quantize"),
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
    "Work with git": ("merge", "git"),
}
NAMES = tuple(name for names in SECTIONS.values() for name in names)


def load_command(name: str) -> click.Command:
    command: click.Command = import_module(f"nircli.cli.commands.{name}").command
    return command

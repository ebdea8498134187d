"""Compare, check and edit NIR spiking-network files.

The names in `__all__`, and `nircli.testing`, are public. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from nircli.api.wiring import set_hooks

if TYPE_CHECKING:
    from nircli.api.checking import check, fix
    from nircli.api.comparing import diff
    from nircli.api.editing import (
        compose,
        extract,
        flatten,
        insert,
        nest,
        remove,
        rename,
        replace,
        rewire,
        simplify,
        stamp,
    )
    from nircli.api.files import load, save
    from nircli.api.porting import convert, quantize
    from nircli.api.running import run
    from nircli.errors import NirError
    from nircli.model.graph import Graph
    from nircli.model.node import Node

set_hooks()

__version__ = "0.1.0"
__all__ = [
    "Graph",
    "NirError",
    "Node",
    "check",
    "compose",
    "convert",
    "diff",
    "extract",
    "fix",
    "flatten",
    "insert",
    "load",
    "nest",
    "quantize",
    "remove",
    "rename",
    "replace",
    "rewire",
    "run",
    "save",
    "simplify",
    "stamp",
]

# Names load on first use, because the command imports this package before it knows its work.
_HOMES = {
    "errors": "NirError",
    "model.graph": "Graph",
    "model.node": "Node",
    "api.files": "load save",
    "api.comparing": "diff",
    "api.porting": "convert quantize",
    "api.running": "run",
    "api.checking": "check fix",
    "api.editing": "compose extract flatten insert nest remove rename replace rewire stamp"
    " simplify",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"nircli.{home}"), name)
        raise AttributeError(f"module 'nircli' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

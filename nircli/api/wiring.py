"""Sets the functions of `nircli.model.hooks`."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from nircli.model.hooks import HOOKS


def set_hooks() -> None:
    HOOKS.to_nir = _lazy("nircli.storage.memory", "to_upstream")
    HOOKS.full_text = _lazy("nircli.api.showing", "full_text")
    HOOKS.short_text = _lazy("nircli.api.showing", "short_text")
    HOOKS.notebook_html = _lazy("nircli.api.showing", "notebook_html")


def _lazy(module: str, function: str) -> Callable[..., Any]:
    """Return a function whose module is imported only when it is called."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        return getattr(import_module(module), function)(*arguments, **keywords)

    return call

"""Functions of the higher layers, which users reach through methods of a model or a result.

No import points up, so `nircli.api.wiring` sets them when the package is imported.
"""

from collections.abc import Callable
from typing import Any


class Hooks:
    to_nir: Callable[..., Any]
    full_text: Callable[[object], str]
    short_text: Callable[[object], str]
    notebook_html: Callable[[object], str]


HOOKS = Hooks()


class ShowsItself:
    """Gives a result its text, and its view in a notebook. `nircli.api.views` makes them.

    A dataclass that derives from this needs `repr=False`.
    """

    def __str__(self) -> str:
        return HOOKS.full_text(self)

    def __repr__(self) -> str:
        return HOOKS.short_text(self)

    def _repr_html_(self) -> str:
        return HOOKS.notebook_html(self)

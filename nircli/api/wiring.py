"""Sets the functions of `nircli.model.hooks`. Each imports its code only when it is called."""

from typing import TYPE_CHECKING, Any

from nircli.model import hooks

if TYPE_CHECKING:
    from nircli.model.graph import Graph


def set_hooks() -> None:
    hooks.to_nir = _to_nir


def _to_nir(graph: "Graph", **options: Any) -> Any:
    from nircli.storage.memory import to_upstream

    return to_upstream(graph, **options)

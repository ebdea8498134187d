"""Checking and repairing models."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike

from nircli.api.files import Model, as_graph, opened
from nircli.model.graph import Graph
from nircli.rules.checks.policy import patterns, type_names
from nircli.rules.engine import check_graph, known_level, known_rule
from nircli.rules.result import Result
from nircli.rules.settings import Settings


def check(
    model: Model,
    *,
    target: str | PathLike[str] | None = None,
    allow_types: str | Iterable[str] | None = None,
    forbid: str | Iterable[str] = (),
    require: str | Iterable[str] = (),
    levels: Mapping[str, str] | None = None,
    strict: bool = False,
) -> Result:
    """What `nir check` reports: the result has `findings`, `failed` and `to_dict()`.

    `levels` maps a rule to "error", "warning" or "off". No configuration file is read.
    """
    from nircli.rules.chips.target import load_target

    settings = Settings(
        levels={known_rule(name): known_level(level) for name, level in (levels or {}).items()},
        strict=strict,
        target=None if target is None else load_target(target),
        allow_types=None if allow_types is None else type_names(allow_types),
        forbid=patterns(forbid),
        require=patterns(require),
    )
    with opened(model) as graph:
        return replace(check_graph(graph, settings), graph=graph)


def fix(model: Model, *, for_nir: str | None = None) -> Graph:
    """A new graph with every repair of `nir fix` made. `check` on it lists what is left."""
    from nircli.api.editing import edited
    from nircli.rewrite.passes.fix import fix_graph

    return edited(fix_graph(as_graph(model), Settings(), for_nir), force=True)

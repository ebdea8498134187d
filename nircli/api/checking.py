"""Checking and repairing models."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike

from nircli.api.files import Model, as_graph, opened
from nircli.model.graph import Graph
from nircli.rules.checks.policy import patterns, type_names
from nircli.rules.engine import check_graph, known_level, known_rule
from nircli.rules.result import Result
from nircli.rules.settings import Settings, target_file, training_options


def check(
    model: Model,
    *,
    target: str | PathLike[str] | None = None,
    trained_in: str | None = None,
    dt: float | str | None = None,
    reset: str | Sequence[str] | None = None,
    allow_types: str | Iterable[str] | None = None,
    forbid: str | Iterable[str] = (),
    require: str | Iterable[str] = (),
    levels: Mapping[str, str] | None = None,
    strict: bool = False,
) -> Result:
    """Return what `nir check` reports. The result has `findings`, `failed` and `to_dict()`.

    `trained_in`, `dt` and `reset` say how the model was trained, which `target` is compared with.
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
        training=training_options(trained_in, dt, reset),
        target_file=target_file(target),
    )
    with opened(model) as graph:
        return replace(check_graph(graph, settings), graph=graph)


def fix(model: Model, *, for_nir: str | None = None) -> Graph:
    """Return the graph with every repair of `nir fix` made. `check` on it lists what is left."""
    from nircli.api.editing import edited
    from nircli.rewrite.passes.fix import fix_graph

    edit = fix_graph(as_graph(model), Settings(), for_nir)
    return edit.before if edit.after is edit.before else edited(edit, force=True)

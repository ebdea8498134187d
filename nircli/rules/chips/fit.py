"""Holding a model against a target."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nircli.errors import listing
from nircli.model.graph import Graph
from nircli.model.primitives import INPUT, PORTS
from nircli.rules.chips.chip_model import ChipModel
from nircli.rules.chips.cores import unplaced
from nircli.rules.chips.features import FEATURES
from nircli.rules.chips.measures import MEASURES
from nircli.rules.chips.target import Limit, Target
from nircli.rules.finding import Finding, Level


@dataclass(frozen=True)
class Use:
    """The most that the model, or any one node, uses of something that the target limits."""

    name: str
    noun: str
    used: int
    limit: Limit
    fits: bool
    is_minimum: bool = False

    def to_dict(self) -> dict[str, Any]:
        limit = self.limit if isinstance(self.limit, int) else list(self.limit)
        return {"name": self.name, "used": self.used, "limit": limit, "fits": self.fits}


def alternatives(values: tuple[int, ...]) -> str:
    *most, last = map(str, values)
    return f"{', '.join(most)} or {last}" if most else last


def _is_within(name: str, value: int, limit: Limit) -> bool:
    if isinstance(limit, tuple):
        return value in limit
    return value >= limit if MEASURES[name].is_minimum else value <= limit


class Fit:
    def __init__(self, root: Graph, target: Target) -> None:
        self.model, self.target = ChipModel(root), target

    @cached_property
    def _readings(self) -> dict[str, list[tuple[str, int]]]:
        names = {**self.target.limits, **self.target.warnings}
        return {name: list(dict.fromkeys(MEASURES[name].read(self.model))) for name in names}

    @cached_property
    def _unplaced(self) -> list[Finding]:
        return list(unplaced(self.model.layers, self.target)) if self.target.cores else []

    def usage(self) -> Iterator[Use]:
        """Limits on what the model does not have, such as pools, are left out."""
        if (cores := self.target.cores) and (layers := self.model.layers):
            yield Use("cores", "cores", len(layers), len(cores), not self._unplaced)
            for kind in ("kernel", "neuron"):
                used = max(getattr(layer, f"{kind}_memory") for layer in layers)
                most = max(getattr(core, f"{kind}_memory") for core in cores)
                yield Use(f"{kind}-memory", f"{kind} entries in a core", used, most, used <= most)
        for name, readings in self._readings.items():
            limit = {**self.target.warnings, **self.target.limits}[name]
            if judged := [(not _is_within(name, value, limit), value) for _, value in readings]:
                is_over, used = max(judged)
                measure = MEASURES[name]
                yield Use(name, measure.noun, used, limit, not is_over, measure.is_minimum)

    def findings(self) -> Iterator[Finding]:
        target = self.target
        yield from self._types_and_edges()
        for path in self.model.of_type(INPUT):
            if self.model.shapes[path].output is None:
                message = f"{path} has no shape, so the limits of {target.name} cannot be checked"
                yield Finding(path, message, "`nir fix`, or export it with its shape")
        for feature in target.without:
            for path, what, hint in FEATURES[feature](self.model):
                yield Finding(path, f"{path} {what}, which {target.name} does not support", hint)
        for name, readings in self._readings.items():
            yield from filter(None, (self._excess(name, *reading) for reading in readings))
        yield from self._unplaced

    def _types_and_edges(self) -> Iterator[Finding]:
        target = self.target
        types: dict[str, str] = {}
        for path, node in self.model.circuit.steps.items():
            if target.types is None or node.type in (*target.types, *PORTS):
                types[path] = node.type
            else:
                message = f"{path} has the type {node.type}, which {target.name} does not support"
                yield Finding(path, message, f"one of {listing(target.types, most=20)}")
        for source, kind in types.items():
            for user in sorted(set(self.model.users[source]) & types.keys()):
                if kind in target.edges and types[user] not in target.edges[kind]:
                    message = f"{source} ({kind}) feeds {user} ({types[user]}), "
                    message += f"which {target.name} does not support"
                    hint = f"after {kind}, one of {listing(target.edges[kind], most=20)}"
                    yield Finding(user, message, hint, edge=(source, user))

    def _excess(self, name: str, path: str, value: int) -> Finding | None:
        measure, target = MEASURES[name], self.target
        for level, limits in ((Level.ERROR, target.limits), (Level.WARNING, target.warnings)):
            if name not in limits or _is_within(name, value, limit := limits[name]):
                continue
            if isinstance(limit, tuple):
                allowed = alternatives(limit)
            else:
                allowed = f"at {'least' if measure.is_minimum else 'most'} {limit:,}"
            verb = "needs" if measure.is_minimum else "allows"
            verb = verb if level is Level.ERROR else "is only sure to take"
            message = f"{measure.noun}: {path or 'the model'} has {value:,}, "
            message += f"but {target.name} {verb} {allowed}"
            return Finding(path, message, f"a model with {allowed}, or another target", level=level)
        return None

"""Checking a model against the limits in a chip's description."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nircli.chips.chip_model import ChipModel
from nircli.chips.cores import unplaced
from nircli.chips.description import Chip, Limit
from nircli.chips.features import FEATURES
from nircli.chips.measures import MEASURES
from nircli.chips.problems import Outcome, Problem
from nircli.errors import listing
from nircli.model.primitives import INPUT, PORTS

# A mapper takes a model that breaks these, and drops a part. `nir convert` works around them.
_DROPPED = ("gains", "varied-thresholds", "input-neurons", "readout-sources")
_CONVERTED = (*_DROPPED, "named-padding", "groups", "min-neuron-layers")
# What `nir convert` writes in place of a type. A Scale goes into the weights beside it.
_STAND_INS = {"Linear": "Affine", "AvgPool2d": "SumPool2d", "LIF": "IF", "CubaLIF": "IF"}


@dataclass(frozen=True)
class Use:
    """The most that the model, or any one node, uses of something that the chip limits."""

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


class Limits:
    def __init__(self, model: ChipModel, chip: Chip) -> None:
        self.model, self.chip = model, chip

    @cached_property
    def _readings(self) -> dict[str, list[tuple[str, int]]]:
        names = {**self.chip.limits, **self.chip.warnings}
        return {name: list(dict.fromkeys(MEASURES[name].read(self.model))) for name in names}

    @cached_property
    def _unplaced(self) -> list[Problem]:
        return list(unplaced(self.model.layers, self.chip)) if self.chip.cores else []

    def usage(self) -> Iterator[Use]:
        """Yield the use of each limit, except those on what the model lacks, such as pools."""
        if (cores := self.chip.cores) and (layers := self.model.layers):
            yield Use("cores", "cores", len(layers), len(cores), not self._unplaced)
            for kind in ("kernel", "neuron"):
                used = max(getattr(layer, f"{kind}_memory") for layer in layers)
                most = max(getattr(core, f"{kind}_memory") for core in cores)
                yield Use(f"{kind}-memory", f"{kind} entries in a core", used, most, used <= most)
        for name, readings in self._readings.items():
            limit = {**self.chip.warnings, **self.chip.limits}[name]
            if judged := [(not _is_within(name, value, limit), value) for _, value in readings]:
                is_over, used = max(judged)
                measure = MEASURES[name]
                yield Use(name, measure.noun, used, limit, not is_over, measure.is_minimum)

    def problems(self) -> Iterator[Problem]:
        chip = self.chip
        yield from self._types_and_edges()
        for path in self.model.of_type(INPUT):
            if self.model.shapes[path].output is None:
                message = f"{path} has no shape, so the limits of {chip.name} cannot be checked"
                yield Problem(path, message, "`nir fix`, or export it with its shape")
        for feature in chip.without:
            for path, what, hint in FEATURES[feature](self.model):
                message = f"{path} {what}, which {chip.name} does not support"
                yield self._breach(feature, Problem(path, message, hint))
        for name, readings in self._readings.items():
            for path, value in readings:
                if problem := self._excess(name, path, value):
                    yield problem
        yield from self._unplaced

    def _breach(self, name: str, problem: Problem) -> Problem:
        """Return the problem with what the chip's mapper and `nir convert` do about it."""
        if self.chip.mapper and name in _DROPPED:
            problem = problem._replace(outcome=Outcome.DAMAGED)
        if self.chip.mapper and name in _CONVERTED:
            problem = problem._replace(hint=None)
        return problem

    def _types_and_edges(self) -> Iterator[Problem]:
        chip, steps = self.chip, self.model.circuit.steps
        types: dict[str, str] = {}
        for path, node in steps.items():
            if chip.types is None or node.type in (*chip.types, *PORTS):
                types[path] = node.type
                continue
            message = f"{path} has the type {node.type}, which {chip.name} does not support"
            is_converted = chip.mapper and node.type in (*_STAND_INS, "Scale")
            if is_converted and node.type in _STAND_INS:
                types[path] = _STAND_INS[node.type]
            hint = None if is_converted else f"one of {listing(chip.types, most=20)}"
            yield Problem(path, message, hint)
        for source, kind in types.items():
            for user in sorted(set(self.model.users[source]) & types.keys()):
                if kind in chip.edges and types[user] not in chip.edges[kind]:
                    message = f"{source} ({steps[source].type}) feeds {user} ({steps[user].type}), "
                    message += f"which {chip.name} does not support"
                    hint = f"after {kind}, one of {listing(chip.edges[kind], most=20)}"
                    yield Problem(user, message, hint, edge=(source, user))

    def _excess(self, name: str, path: str, value: int) -> Problem | None:
        measure, chip = MEASURES[name], self.chip
        if name in chip.limits and not _is_within(name, value, chip.limits[name]):
            limit, is_error = chip.limits[name], True
            verb = "needs" if measure.is_minimum else "allows"
        elif name in chip.warnings and not _is_within(name, value, chip.warnings[name]):
            limit, is_error = chip.warnings[name], False
            verb = "is only sure to take"
        else:
            return None
        if isinstance(limit, tuple):
            allowed = alternatives(limit)
        else:
            allowed = f"at {'least' if measure.is_minimum else 'most'} {limit:,}"
        has = f"{path or 'the model'} has {value:,}"
        if chip.mapper and measure.nodes and (nodes := measure.nodes(self.model)):
            has += f" (in {listing(nodes, most=4)})"
        message = f"{measure.noun}: {has}, but {chip.name} {verb} {allowed}"
        problem = Problem(path, message, f"a model with {allowed}, or another target")
        if is_error:
            return self._breach(name, problem)
        return problem._replace(outcome=Outcome.WARNING)

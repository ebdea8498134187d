"""The result of a comparison: frozen data, with no wording in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

from nircli.compare.options import By, ChangeClass, Options
from nircli.errors import NirError
from nircli.model.graph import Graph
from nircli.model.hooks import ShowsItself
from nircli.model.primitives import FieldSpec
from nircli.model.tensor import Scalar, Tensor

if TYPE_CHECKING:
    from nircli.compare.behaviour import Behaviour
    from nircli.equivalence.layers import Route
    from nircli.equivalence.neutral import Neutral


# As git names the side of a diff that has no file, on every system.
ABSENT_LABEL = "/dev/null"


class Kind(StrEnum):
    NODE_ADDED = "node_added"
    NODE_REMOVED = "node_removed"
    NODE_RENAMED = "node_renamed"
    TYPE_CHANGED = "type_changed"
    FIELD_ADDED = "field_added"
    FIELD_REMOVED = "field_removed"
    SHAPE_CHANGED = "shape_changed"
    DTYPE_CHANGED = "dtype_changed"
    VALUES_CHANGED = "values_changed"
    EDGE_ADDED = "edge_added"
    EDGE_REMOVED = "edge_removed"
    BEHAVIOUR_CHANGED = "behaviour_changed"


class ValuePattern(NamedTuple):
    """One rule that explains a whole change, with its one figure where it has one.

    The figure is a `factor`, an `offset`, a grid's `step`, decimal `places`, or the
    `precision` of a narrower float. With `follows_pruning`, the rule holds only for the values
    that did not become 0.
    """

    name: str
    figure: tuple[str, float | str] | None = None
    follows_pruning: bool = False


class Element(NamedTuple):
    position: tuple[int, ...]
    old: Scalar
    new: Scalar


@dataclass(frozen=True)
class Statistics:
    """How much a tensor changed.

    `max_abs` is None for text, and where a changed value is or was NaN or infinite.
    `relative` is ‖new − old‖ / ‖old‖. It and `cosine` are None where they have no meaning.
    """

    count: int
    size: int
    max_abs: float | None = None
    worst: tuple[Element, ...] = ()
    relative: float | None = None
    cosine: float | None = None


@dataclass(frozen=True, eq=False)
class Change:
    """One difference. Paths are A's, except in `node_added`, `edge_added` and `to`.

    `before` and `after` are the field's tensors, which are readable while the files are open.
    By function, `origin` tells apart the several weights or biases into one layer.
    """

    kind: Kind
    change_class: ChangeClass
    node: str | None = None
    field: str | None = None
    type: str | None = None
    to: str | None = None
    source: str | None = None
    target: str | None = None
    old: Any = None
    new: Any = None
    statistics: Statistics | None = None
    pattern: ValuePattern | None = None
    before: Tensor | None = None
    after: Tensor | None = None
    spec: FieldSpec | None = None
    origin: "Route | None" = None

    def is_a_difference(self, by: By) -> bool:
        """By structure, a renamed port is no difference. It is listed so that it can fail."""
        return by is not By.STRUCTURE or self.kind is not Kind.NODE_RENAMED

    @property
    def relative(self) -> float | None:
        return self.statistics.relative if self.statistics else None

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {"kind": self.kind.value, "class": self.change_class.value}
        for key in ("node", "field", "type", "to", "source", "target", "old", "new"):
            if (value := getattr(self, key)) is not None:
                data[key] = _strict(value)
        if self.origin and self.origin.source is not None:
            data["from"] = self.origin.source
        if counted := self.statistics:
            data |= {"count": counted.count, "size": counted.size, "max_abs": counted.max_abs}
            data |= {"relative": counted.relative, "cosine": counted.cosine}
        if self.pattern:
            data["pattern"] = self.pattern.name
            if self.pattern.figure:
                name, value = self.pattern.figure
                data[name] = value
        return data

    def __repr__(self) -> str:
        return f"<Change {self.to_dict()}>"


class Caveat(NamedTuple):
    """Something that a reader needs in order to trust the verdict. `source` is a file or a flag."""

    kind: "CaveatKind"
    places: tuple[str, ...]
    source: str


class CaveatKind(StrEnum):
    UNSTAMPED = "unstamped"
    DROPPED_BY_FLATTEN = "dropped_by_flatten"
    UNUSED_IGNORE = "unused_ignore"
    NO_EFFECT = "no_effect"
    PERMUTED = "permuted"


@dataclass(frozen=True, eq=False, repr=False)
class Report(ShowsItself):
    """All differences between two models.

    `pairs` maps the path of every paired node in `a` to its path in `b`, the root's included.
    With `options.flatten`, `a` and `b` are the flattened graphs; by function, the layers alone.
    """

    a: Graph
    b: Graph
    options: Options
    pairs: Mapping[str, str]
    changes: tuple[Change, ...]
    ignored: int = 0
    notes: tuple[Caveat, ...] = ()
    config: str | None = None
    neutral: "tuple[Neutral, ...]" = ()
    behaviour: "Behaviour | None" = None

    @property
    def same(self) -> bool:
        return not any(change.is_a_difference(self.options.by) for change in self.changes)

    @property
    def failed(self) -> bool:
        return any(map(self.fails_on, ChangeClass))

    def fails_on(self, kind: ChangeClass) -> bool:
        """Return whether this class fails. If the models could not be run, behaviour fails."""
        if kind is ChangeClass.BEHAVIOUR and self.behaviour and self.behaviour.obstacle:
            return True
        return kind in self.options.fail_on and any(c.change_class is kind for c in self.changes)

    @cached_property
    def renames(self) -> Mapping[str, str]:
        return {old: new for old, new in self.pairs.items() if old != new}

    def moved_most(self, most: int = 3) -> list[Change]:
        """Return the parameters with the greatest relative change, if there is more than one."""
        moved = [c for c in self.changes if c.relative and c.change_class is ChangeClass.VALUES]
        if len(moved) < 2:
            return []
        return sorted(moved, key=lambda change: -(change.relative or 0))[:most]

    def to_dict(self) -> dict[str, Any]:
        """The report as `nir diff --format json` prints it."""
        tolerance = self.options.tolerance
        data: dict[str, Any] = {
            "schema": 1,
            "same": self.same,
            "failed": self.failed,
            "by": self.options.by.value,
            "ignored": self.ignored,
            "config": self.config,
            "rtol": tolerance.rtol,
            "atol": tolerance.atol,
            "close": tolerance.close,
            "renames": dict(self.renames),
            "changes": [change.to_dict() for change in self.changes],
        }
        if moved := self.moved_most():
            data["moved_most"] = [{"node": each.node, "field": each.field} for each in moved]
        if self.options.by is By.FUNCTION:
            data["neutral"] = [{"kind": each.kind, "node": each.node} for each in self.neutral]
        return data | ({"behaviour": self.behaviour.to_dict()} if self.behaviour else {})


class Unreadable(NamedTuple):
    """A file of a folder that could not be compared."""

    label: str
    error: NirError

    @property
    def cause(self) -> str:
        return ": ".join([self.error.message, *self.error.details[:1]])


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as text."""
    if isinstance(value, list | tuple):
        return [_strict(part) for part in value]
    return str(value) if isinstance(value, float) and not isfinite(value) else value

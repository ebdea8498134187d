"""The decisions of a merge, as plain data. Their text is made in `render`."""

from dataclasses import dataclass
from enum import Enum, auto

from nircli.merge.lineage import Lineage, TracedEdge
from nircli.merge.slots import Slot
from nircli.merge.versions import Version


class Conflict(Enum):
    BOTH_CHANGED = auto()
    CHANGED_AND_REMOVED = auto()
    AMBIGUOUS = auto()
    NO_BASE = auto()

    @property
    def can_be_settled(self) -> bool:
        """Whether `--prefer` can settle it."""
        return self in (Conflict.BOTH_CHANGED, Conflict.CHANGED_AND_REMOVED)


@dataclass(frozen=True, eq=False)
class Decision:
    """A decision to take one part of `lineage` from the side `take`.

    In a conflict, `take` is the preferred side. `changed_by` is empty if the versions differ only
    in how that part is stored.
    """

    lineage: Lineage
    changed_by: tuple[Version, ...]
    take: Version
    conflict: Conflict | None

    @property
    def is_overruled(self) -> bool:
        """Whether a change is left out because it belongs with one that lost a conflict."""
        return not self.conflict and bool(self.changed_by) and self.take not in self.changed_by


@dataclass(frozen=True, eq=False)
class NodeDecision(Decision):
    """Which side's whole node to take. If that side has none, the node is removed."""


@dataclass(frozen=True, eq=False)
class TypeDecision(Decision):
    """Which side's type to take."""


@dataclass(frozen=True, eq=False)
class SlotDecision(Decision):
    """Which side's value of one field or attribute to take."""

    slot: Slot


@dataclass(frozen=True, eq=False)
class NameDecision(Decision):
    """What to call the node. If both sides used one name, `name_owner` keeps it."""

    name: str
    name_owner: Lineage | None = None


@dataclass(frozen=True, eq=False)
class EdgeDecision(Decision):
    """How many copies of an edge the graph `lineage` has.

    `detours` are the edges that each side added in its place.
    """

    link: TracedEdge
    detours: tuple[tuple[Version, TracedEdge], ...] = ()


@dataclass(frozen=True, eq=False)
class PairingDecision(Decision):
    """One side changed a node, and it is not clear which node that is on the other side."""

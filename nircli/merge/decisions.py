"""What a merge decided: frozen data, with no wording in it."""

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
    def yields_to_preference(self) -> bool:
        return self in (Conflict.BOTH_CHANGED, Conflict.CHANGED_AND_REMOVED)


@dataclass(frozen=True, eq=False)
class Decision:
    """Take one thing about `lineage` from the side `take`.

    In a conflict, that is the preferred side. `changed_by` is empty where only the way that
    something is stored differs.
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
    """The whole node, or its absence."""


@dataclass(frozen=True, eq=False)
class TypeDecision(Decision):
    pass


@dataclass(frozen=True, eq=False)
class SlotDecision(Decision):
    slot: Slot


@dataclass(frozen=True, eq=False)
class NameDecision(Decision):
    """`rival` is the node that the other side gave the same name, and that keeps it."""

    name: str
    rival: Lineage | None = None


@dataclass(frozen=True, eq=False)
class EdgeDecision(Decision):
    """How often the graph `lineage` has this edge. `detours` has what each side put instead."""

    link: TracedEdge
    detours: tuple[tuple[Version, TracedEdge], ...] = ()


@dataclass(frozen=True, eq=False)
class PairingDecision(Decision):
    """`changed_by` changed a node that more than one of the other side's could be."""

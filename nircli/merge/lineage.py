"""One node followed through the three versions, whatever its name is in each."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from nircli.compare.content import Content
from nircli.compare.tensors.values import tensors_equal
from nircli.merge.slots import Slot, read_slots
from nircli.merge.versions import BASE, BRANCHES, OURS, THEIRS, PerVersion, Version
from nircli.model.node import ID_FIELD, Node
from nircli.model.tensor import Tensor


@dataclass(eq=False, repr=False)
class Lineage:
    """A node in the base, in ours and in theirs.

    `names`, `paths` and `nodes` hold None for a version that lacks the node. A graph that is in the
    base also has `members` (its nodes) and `links` (its edges). A graph that a side added has
    neither, since it is taken whole.
    """

    names: PerVersion[str | None]
    paths: PerVersion[str | None]
    nodes: PerVersion[Node | None]
    contents: PerVersion[Content]
    members: list["Lineage"] = field(default_factory=list)
    links: PerVersion[Counter["TracedEdge"]] = field(
        default=PerVersion(Counter(), Counter(), Counter())
    )

    @property
    def path(self) -> str:
        """The path for messages: in the base, or else on the side that added the node."""
        return next(path for side in Version if (path := self.paths[side]) is not None)

    @cached_property
    def present(self) -> PerVersion[bool]:
        return self.nodes.map(lambda node: node is not None)

    @property
    def types(self) -> PerVersion[str | None]:
        return self.nodes.map(lambda node: node.type if node else None)

    @cached_property
    def slots(self) -> PerVersion[dict[Slot, Tensor]]:
        return self.nodes.map(read_slots)

    @cached_property
    def changed_by(self) -> dict[Slot, tuple[Version, ...]]:
        """For every slot, the sides that have the node and changed that slot."""
        sides = [side for side in BRANCHES if self.present[side]]
        return {
            slot: tuple(side for side in sides if not self.agree(slot, BASE, side))
            for slot in {**self.slots.ours, **self.slots.theirs, **self.slots.base}
        }

    def values(self, slot: Slot) -> PerVersion[Tensor | None]:
        return self.slots.map(lambda slots: slots.get(slot))

    def counts(self, link: "TracedEdge") -> PerVersion[int]:
        return self.links.map(lambda links: links[link])

    def agree(self, slot: Slot, one: Version = OURS, other: Version = THEIRS) -> bool:
        """Whether `nir diff` would see no difference in this slot."""
        a, b = self.slots[one].get(slot), self.slots[other].get(slot)
        if a is b or slot == Slot(ID_FIELD):
            return True
        places = [
            (self.contents[side], path)
            for side in (one, other)
            if (path := self.paths[side]) is not None
        ]
        if all(content.is_unsaid(path, slot.label) for content, path in places):
            return True
        if len(places) == 2 and not slot.outside and slot.attribute is None:
            old, new = (content.setting(path, slot.field) for content, path in places)
            if old is not None:
                return old == new
        return tensors_equal(a, b)

    def is_edited(self, side: Version) -> bool:
        """Whether that side added, removed, renamed or changed the node, or anything inside it."""
        if side in self.names.changed_by or side in self.types.changed_by:
            return True
        return self.present[side] and (
            any(side in sides for sides in self.changed_by.values())
            or side in self.links.changed_by
            or any(member.is_edited(side) for member in self.members)
        )


# The end of an edge: a node, or only a name if the graph has no such node.
End = Lineage | str
TracedEdge = tuple[End, End]

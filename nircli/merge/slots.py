"""The fields and attributes of a node under one kind of key, so that one rule merges them all."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

from nircli.model.graph import Graph
from nircli.model.names import prefixes
from nircli.model.node import Node, is_metadata
from nircli.model.tensor import Tensor

_Node = TypeVar("_Node", bound=Node)


class Slot(NamedTuple):
    """A field, or an attribute of it. `outside` marks what the file holds beside the root node."""

    field: str
    attribute: str | None = None
    outside: bool = False

    @property
    def label(self) -> str:
        """As `nir diff` names it."""
        suffix = "" if self.attribute is None else f"@{self.attribute}"
        return f"{'/' if self.outside else ''}{self.field}{suffix}"

    @property
    def is_parameter(self) -> bool:
        """Whether its meaning depends on the node's type."""
        return bool(self.field) and not self.outside and not is_metadata(self.field)


def read_slots(node: Node | None) -> dict[Slot, Tensor]:
    if node is None:
        return {}
    holders = [(node, False)]
    if isinstance(node, Graph) and node.envelope:
        holders.append((node.envelope.extras, True))
    slots: dict[Slot, Tensor] = {}
    for holder, outside in holders:
        slots |= {Slot(name, None, outside): value for name, value in holder.fields.items()}
        slots |= {Slot(*key, outside): value for key, value in holder.attributes.items()}
    return slots


def with_slots(
    node: _Node, slots: Mapping[Slot, Tensor], groups: list[str], *, outside: bool = False
) -> _Node:
    """`node` holding these slots, and those of `groups` that they leave room for."""
    held = {slot: value for slot, value in slots.items() if slot.outside == outside}
    fields = {slot.field: value for slot, value in held.items() if slot.attribute is None}
    attributes = {(s.field, s.attribute): v for s, v in held.items() if s.attribute is not None}
    # An attribute needs its group, even where the other side emptied that.
    wanted = dict.fromkeys([*groups, *(owner for owner, _ in attributes if owner)])
    occupied = {prefix for name in fields for prefix in prefixes(name)}
    # The writer makes these datasets itself, so they are no groups.
    is_graph = isinstance(node, Graph) and not node.is_bare
    occupied |= {"version"} if outside else {"type", "edges"} if is_graph else {"type"}
    empty = [g for g in wanted if g not in occupied and fields.keys().isdisjoint(prefixes(g))]
    return replace(node, fields=fields, attributes=attributes, empty_groups=tuple(empty))

"""Slots: one kind of key for a node's fields and attributes, so that one rule merges both."""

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
        """The name that `nir diff` uses for it."""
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
    """Return `node` with these slots, and with each empty group that clashes with no field."""
    fields: dict[str, Tensor] = {}
    attributes: dict[tuple[str, str], Tensor] = {}
    for slot, value in slots.items():
        if slot.outside != outside:
            continue
        if slot.attribute is None:
            fields[slot.field] = value
        else:
            attributes[slot.field, slot.attribute] = value

    occupied = {prefix for name in fields for prefix in prefixes(name)}
    # The writer adds these datasets itself.
    if outside:
        occupied.add("version")
    elif isinstance(node, Graph) and not node.is_bare:
        occupied |= {"type", "edges"}
    else:
        occupied.add("type")

    # An attribute needs its group, even if the other side emptied that group.
    wanted = dict.fromkeys([*groups, *(owner for owner, _ in attributes if owner)])
    empty_groups = tuple(
        group
        for group in wanted
        if group not in occupied and fields.keys().isdisjoint(prefixes(group))
    )
    return replace(node, fields=fields, attributes=attributes, empty_groups=empty_groups)

"""The changes that can be made to a model. Edits, repairs, merges and passes all consist of these.

`level` is the path of a graph, and names are those within it. Each op sees what the last one left.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.tensor import Tensor


@dataclass(frozen=True, eq=False)
class SetFields:
    """None removes a field, or an empty group."""

    path: str
    fields: Mapping[str, Tensor | None]


@dataclass(frozen=True, eq=False)
class SetContents:
    """Take the type, fields and attributes of `node`. A graph keeps its own nodes and edges."""

    path: str
    node: Node


@dataclass(frozen=True, eq=False)
class SetMembers:
    """Take the nodes and edges of `graph`."""

    level: str
    graph: Graph


@dataclass(frozen=True, eq=False)
class PutNode:
    """Add a node, or replace one and keep its edges."""

    level: str
    name: str
    node: Node


@dataclass(frozen=True, eq=False)
class RemoveNode:
    """Remove a node and its edges. With `bypass`, its users read its producers."""

    level: str
    name: str
    bypass: bool = False


@dataclass(frozen=True, eq=False)
class Rename:
    """Rename all at once, in every edge too. An old name may be one that only edges have."""

    level: str
    names: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class AddEdge:
    level: str
    source: str
    user: str


@dataclass(frozen=True, eq=False)
class RemoveEdge:
    level: str
    source: str
    user: str


@dataclass(frozen=True, eq=False)
class MoveUses:
    """Every user of `old`, those in `spare` aside, reads the sum of `new` instead."""

    level: str
    old: str
    new: Sequence[str]
    spare: Collection[str] = ()


_NodeOp = SetFields | SetContents | SetMembers | PutNode | RemoveNode | Rename
Op = _NodeOp | AddEdge | RemoveEdge | MoveUses

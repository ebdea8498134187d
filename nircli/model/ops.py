"""The changes that can be made to a model. Edits, fixes, merges and passes all consist of these.

`level` is the path of a graph, and names are those inside it. Ops are applied one after another.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.tensor import Tensor


@dataclass(frozen=True, eq=False)
class SetFields:
    """Set some fields of a node. The value None removes a field, or an empty group."""

    path: str
    fields: Mapping[str, Tensor | None]


@dataclass(frozen=True, eq=False)
class SetContents:
    """Give a node the type, fields and attributes of `node`. A graph keeps its nodes and edges."""

    path: str
    node: Node


@dataclass(frozen=True, eq=False)
class SetMembers:
    """Replace a graph's nodes and edges with those of `graph`."""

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
    """Rename several nodes at once, in every edge too. An old name may be only in edges."""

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
    """Make every user of `old` read the sum of `new` instead, except the users in `spare`."""

    level: str
    old: str
    new: Sequence[str]
    spare: Collection[str] = ()


_NodeOp = SetFields | SetContents | SetMembers | PutNode | RemoveNode | Rename
Op = _NodeOp | AddEdge | RemoveEdge | MoveUses

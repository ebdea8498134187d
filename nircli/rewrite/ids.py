"""The ids that `nir stamp` gives, and what happens to them when nodes come from elsewhere."""

import secrets
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from nircli.model.graph import Graph
from nircli.model.node import ID_FIELD, Node
from nircli.model.tensor import ArrayTensor
from nircli.rewrite.assigning.fields import check_room

# 128 random bits: among a billion ids, the odds of two being equal are under 1 in 10**20.
_ID_BYTES = 16

_Node = TypeVar("_Node", bound=Node)


def with_new_id(node: _Node) -> _Node:
    check_room(node, ID_FIELD)
    new = ArrayTensor(secrets.token_hex(_ID_BYTES))
    return replace(node, fields={**node.fields, ID_FIELD: new})


class Ids:
    """Gives ids to the nodes that are added to a model, if that model is stamped."""

    def __init__(self, host: Graph) -> None:
        self._host = host

    @cached_property
    def _is_stamped(self) -> bool:
        return any(node.id for _, node in self._host.walk())

    def admit(self, node: Node) -> Node:
        """Return the node as a new one: it and all inside it lose their old ids and origins."""
        if isinstance(node, Graph):
            inside = {name: self.admit(inner) for name, inner in node.nodes.items()}
            node = replace(node, nodes=inside)
        return self.admit_alone(node)

    def admit_alone(self, node: _Node) -> _Node:
        """Like `admit`, but keep the nodes inside. For a new subgraph around existing nodes."""
        fields = {name: tensor for name, tensor in node.fields.items() if name != ID_FIELD}
        node = replace(node, fields=fields, origin=None)
        return with_new_id(node) if self._is_stamped else node

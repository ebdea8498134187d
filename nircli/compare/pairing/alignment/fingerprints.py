"""Fingerprints: small summaries of nodes, so that pairing reads few of the weights.

They only guide the pairing. The differ then compares the paired nodes in full.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from nircli.compare.content import Content, is_annotation, setting_value
from nircli.compare.tensors.hashing import canonical_bytes, tensor_digest
from nircli.compare.tensors.sampling import SAMPLE_SIZE, sample
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.node import Node
from nircli.model.primitives import PORTS
from nircli.model.tensor import Array, Tensor

_SKETCH_SIZE = 256
_MOST_INNER_NODES = 32
_LARGEST = 1e100


class Field(NamedTuple):
    """A field's fingerprint. Equal fields share `content`; comparable ones share `form`."""

    content: int
    form: int
    tensor: Tensor


class Fingerprint(NamedTuple):
    """A node's fingerprint, made like a field's. A subgraph has the fields of its first nodes."""

    content: int
    form: int
    fields: Mapping[str, Field]


class Fingerprints:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._fields: dict[Hashable, Field] = {}
        self._nodes: dict[tuple[Content, str], Fingerprint] = {}
        self._by_keys: dict[Hashable, Fingerprint] = {}
        self._sketches: dict[int, tuple[Array, float]] = {}

    def _number(self, *key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def of_node(self, content: Content, path: str) -> Fingerprint:
        node, key = content.nodes[path], content.key(path)
        if (own := self._by_keys.get(key)) is None:
            found = {
                name: self._field(node, name, tensor)
                for name, tensor in content.fields(path).items()
                if not content.is_unsaid(path, name)
            }
            optional = [name for name, spec in node.specs.items() if spec.is_optional]
            forms = (
                field.form
                for name, field in found.items()
                if not is_annotation(name) and name not in optional
            )
            own = self._by_keys[key] = Fingerprint(
                self._number(node.type, *sorted(field.content for field in found.values())),
                self._number(node.type, "form", *sorted(forms)),
                found,
            )
        if not isinstance(node, Graph):
            return own
        if (content, path) not in self._nodes:
            self._nodes[content, path] = self._of_graph(content, path, node, own)
        return self._nodes[content, path]

    def _of_graph(self, content: Content, path: str, graph: Graph, own: Fingerprint) -> Fingerprint:
        inner = {name: self.of_node(content, join(path, name)) for name in graph.order}
        contents = {name: each.content for name, each in inner.items()}
        edges = sorted((contents.get(a, -1), contents.get(b, -1)) for a, b in graph.edges)
        fields, seen = dict(own.fields), Counter[str]()
        for name in islice(inner, _MOST_INNER_NODES):
            kind = graph.nodes[name].type
            seen[kind] += 1
            for field_name, field in islice(inner[name].fields.items(), _MOST_INNER_NODES):
                fields[f"{kind}{seen[kind]}/{field_name}"] = field
        return Fingerprint(
            self._number(own.content, tuple(sorted(contents.values())), tuple(edges)),
            self._number(own.form, tuple(sorted(each.form for each in inner.values()))),
            fields,
        )

    def _field(self, node: Node, name: str, tensor: Tensor) -> Field:
        key = name, node.spatial_axes, tensor.content_key or tensor
        if key not in self._fields:
            if (setting := setting_value(node, name, tensor)) is not None:
                number = self._number(name, setting)
                self._fields[key] = Field(number, number, tensor)
            else:
                values = hash(canonical_bytes(sample(tensor)))
                number = self._number(name, tensor.dtype, tensor.shape, values)
                self._fields[key] = Field(number, self._number(name, "form", tensor.shape), tensor)
        return self._fields[key]

    def in_full(self, node: Fingerprint) -> Fingerprint:
        """Return a fingerprint made from all values, for nodes whose samples are equal."""
        large = sorted(n for n, field in node.fields.items() if field.tensor.size > SAMPLE_SIZE)
        digests = [tensor_digest(node.fields[name].tensor) for name in large]
        return node._replace(content=self._number(node.content, *digests)) if large else node

    def sketch(self, field: Field) -> tuple[Array, float]:
        """A few of the values, all finite, and their norm."""
        if field.content not in self._sketches:
            values = sample(field.tensor) if field.tensor.is_numeric else np.empty(0)
            values = values[:: values.size // (_SKETCH_SIZE + 1) + 1].astype(np.float64)
            if not np.abs(values).max(initial=0) < _LARGEST:
                values = np.nan_to_num(values, posinf=0, neginf=0).clip(-_LARGEST, _LARGEST)
            self._sketches[field.content] = values, float(values.dot(values)) ** 0.5
        return self._sketches[field.content]

    def distance(self, old: Fingerprint, new: Fingerprint) -> float:
        """From 0 for equal nodes to 1 for nodes that share nothing."""
        names = old.fields.keys() | new.fields.keys()
        total = 0.0
        for name in sorted(names):
            one, other = old.fields.get(name), new.fields.get(name)
            if one is None or other is None or one.form != other.form:
                total += 1
            elif one.content != other.content:
                (ours, our_norm), (theirs, their_norm) = self.sketch(one), self.sketch(other)
                if not ours.size or ours.size != theirs.size:
                    total += 1
                elif our_norm + their_norm:
                    gap = ours - theirs
                    total += float(gap.dot(gap)) ** 0.5 / (our_norm + their_norm)
        return total / len(names) if names else 0


def inner_types(graph: Graph) -> Counter[str]:
    return Counter(node.type for node in graph.nodes.values() if node.type not in PORTS)

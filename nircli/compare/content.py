"""What counts as a node's content, and which spellings of a field mean the same."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property

import numpy as np

from nircli.compare.options import EXACT, Tolerance
from nircli.compare.tensors.values import unequal
from nircli.model.blocks import Shape
from nircli.model.graph import Graph
from nircli.model.node import ID_FIELD, MOST_SETTING_VALUES, Node, is_metadata
from nircli.model.primitives import Extent
from nircli.model.resolve import setting_spec
from nircli.model.shape_rules import elementwise_shape, inferred_field
from nircli.model.shapes import infer_shapes
from nircli.model.tensor import TEXT, ArrayTensor, Scalar, Tensor


class Inferred(ArrayTensor):
    """Stands in for an absent setting: its default, or what follows from the shape that arrives."""

    __slots__ = ()


class Content:
    """The fields of a model's nodes as comparisons see them.

    Ids are left out and absent settings are filled in. An attribute is a field such as
    `weight@unit`, and what the file holds outside its root node is a root field such as `/notes`.
    """

    def __init__(self, root: Graph) -> None:
        self.root = root
        self._keys: dict[str, Hashable] = {}

    @cached_property
    def nodes(self) -> Mapping[str, Node]:
        """Every node by its path, the root's included, in no particular order."""
        found: dict[str, Node] = {"": self.root}
        pending = [("", self.root)]
        for prefix, level in pending:
            for name, node in level.nodes.items():
                found[prefix + name] = node
                if isinstance(node, Graph):
                    pending.append((f"{prefix}{name}/", node))
        return found

    def fields(self, path: str) -> Mapping[str, Tensor]:
        node = self.nodes[path]
        absent = [s for s in node.specs.values() if s.is_setting and s.name not in node.fields]
        if path and not (absent or node.attributes or ID_FIELD in node.fields):
            return node.fields
        fields = {name: value for name, value in node.fields.items() if name != ID_FIELD}
        for spec in absent:
            value = (
                inferred_field(node, self._arriving(path)) if spec.is_inferable else spec.default
            )
            if value is not None:
                fields[spec.name] = Inferred(np.array(value, np.int64))
        for name, tensor in self._annotations(path):
            # A dataset may itself have an @ in its name, and must not hide the attribute.
            while name in fields:
                name += "@"
            fields[name] = tensor
        return fields

    def key(self, path: str) -> Hashable:
        """Return a key that is equal only for equal types and fields, without reading a tensor.

        Exporters repeat the same small nodes thousands of times, and this spares the work on each.
        """
        if (key := self._keys.get(path)) is None:
            fields = self.fields(path)
            contents = [tensor.content_key or tensor for tensor in fields.values()]
            key = self._keys[path] = self.nodes[path].type, *fields, *contents
        return key

    def setting(self, path: str, name: str) -> tuple[Scalar | None, ...] | None:
        tensor = self.fields(path).get(name)
        return setting_value(self.nodes[path], name, tensor) if tensor else None

    def could_be_default(self, path: str, name: str) -> bool:
        """Whether this parameter has a default in the node's type, and has the right shape."""
        node = self.nodes[path]
        spec, stored = node.specs.get(name), node.fields.get(name)
        if spec is None or spec.default is None or spec.is_setting:
            return False
        if stored is None or not stored.shape:
            return True
        return stored.shape == (elementwise_shape(node) or self._arriving(path))

    def is_unsaid(self, path: str, name: str, tolerance: Tolerance = EXACT) -> bool:
        """Whether a parameter is absent, or only spells out its default."""
        node = self.nodes[path]
        if (stored := node.fields.get(name)) is None:
            return name not in self.fields(path)
        if not stored.is_numeric or not self.could_be_default(path, name):
            return False
        default = np.array(node.specs[name].default, stored.dtype)
        return not any(unequal(block, default, tolerance).any() for block in stored.blocks())

    def _arriving(self, path: str) -> Shape | None:
        return infer_shapes(self.root)[path].arriving

    def _annotations(self, path: str) -> Iterator[tuple[str, Tensor]]:
        yield from _attributes(self.nodes[path], "")
        if not path and self.root.envelope:
            extras = self.root.envelope.extras
            yield from ((f"/{name}", value) for name, value in extras.fields.items())
            yield from _attributes(extras, "/")


def _attributes(node: Node, prefix: str) -> Iterator[tuple[str, Tensor]]:
    for owner, name in sorted(node.attributes):
        yield f"{prefix}{owner}@{name}", node.attributes[owner, name]


def is_annotation(name: str) -> bool:
    """Whether a field of `Content` is metadata, an attribute or a root extra."""
    return is_metadata(name) or "@" in name or name.startswith("/")


def setting_value(node: Node, name: str, tensor: Tensor) -> tuple[Scalar | None, ...] | None:
    """Return what a setting says, whatever its dtype and shape; None if the field is no setting.

    One number for each of the node's spatial axes is that number once.
    """
    if not (spec := setting_spec(node, name)) or tensor.size > MOST_SETTING_VALUES:
        return None
    if not (tensor.is_numeric or tensor.dtype == TEXT):
        return None
    values = tuple(map(_plain, tensor.read().ravel().tolist()))
    if spec.extent is Extent.EACH_AXIS and values == values[:1] * node.spatial_axes:
        return values[:1]
    return values


def _plain(value: Scalar) -> Scalar | None:
    if isinstance(value, str) or (isinstance(value, float) and not value.is_integer()):
        return value if value == value else None
    return int(value)

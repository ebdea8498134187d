"""The neuron layers of a file as they are stored, for working out who wrote it."""

from collections.abc import Collection, Hashable, Mapping
from functools import cached_property
from math import prod

import numpy as np

from nircli.frameworks.dynamics import collapsed
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.primitives import FIELDS, Family
from nircli.model.tensor import Array

# A larger layer cannot be run, and is not read into memory.
_MOST_VALUES = 1 << 26


class StoredLayer:
    """One layer. `layer["tau"]` gives `tau` or `tau_mem`, in float64, as one number if it can."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self._values: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._values:
            own = name if name in self.node.specs else FIELDS[name].alias or name
            stored = self.node.fields.get(own)
            if stored is None:
                values = np.asarray(FIELDS[own].default or 0)
            else:
                values = collapsed(stored.read())
            self._values[name] = values.astype(np.float64)
        return self._values[name]

    @property
    def is_leaky(self) -> bool:
        return self.node.is_a(Family.LEAKY)

    @property
    def has_synapse(self) -> bool:
        return "tau_syn" in self.node.specs

    @property
    def is_whole(self) -> bool:
        """Whether it has all its fields, as numbers, in shapes that fit together."""
        specs, fields = self.node.specs, self.node.fields
        stored = [fields[name] for name in specs if name in fields]
        if any(not spec.is_optional and name not in fields for name, spec in specs.items()):
            return False
        if not all(tensor.is_numeric and 0 < tensor.size <= _MOST_VALUES for tensor in stored):
            return False
        sizes = {tensor.size for tensor in stored} - {1}
        try:
            shape = np.broadcast_shapes(*(tensor.shape for tensor in stored))
        except ValueError:
            return False
        return prod(shape) == max(sizes, default=1)


class StoredModel:
    """What a file stores that can show which exporter wrote it.

    `layers` has the whole neuron layers, and equal ones only once.
    """

    def __init__(self, root: Graph) -> None:
        self.root = root
        self.nodes: Mapping[str, Node] = dict(root.walk())
        distinct: dict[Hashable, Node] = {}
        for node in self.nodes.values():
            if node.is_a(Family.NEURON):
                contents = [tensor.content_key or tensor for tensor in node.fields.values()]
                distinct[node.type, *node.fields, *contents] = node
        self.layers = [layer for layer in map(StoredLayer, distinct.values()) if layer.is_whole]
        self.leaky = [layer for layer in self.layers if layer.is_leaky]

    @cached_property
    def types(self) -> set[str]:
        return {node.type for node in self.nodes.values()}

    def has_only(self, neuron_types: Collection[str]) -> bool:
        return all(layer.node.type in neuron_types for layer in self.layers)

    def all_equal(self, name: str, value: float) -> bool:
        """Whether this field has this value in every layer that has the field."""
        having = (layer for layer in self.layers if name in layer.node.specs)
        return all((layer[name] == value).all() for layer in having)

    def neuron_dtypes(self) -> set[str]:
        return {layer.node.fields["r"].dtype for layer in self.layers}

    def weight_dtypes(self) -> set[str]:
        weights = (node.fields.get("weight") for node in self.nodes.values())
        return {weight.dtype for weight in weights if weight is not None}


def joined(arrays: Collection[Array]) -> Array:
    """Return all the values in one flat array."""
    return np.concatenate([np.empty(0), *(np.ravel(each) for each in arrays)])

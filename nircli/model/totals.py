"""How large a model is."""

from math import prod

from nircli.model.graph import Graph
from nircli.model.node import Node, is_metadata
from nircli.model.primitives import Family
from nircli.model.resolve import setting_spec
from nircli.model.shapes import infer_shapes


def parameter_count(node: Node) -> int:
    """The numbers that the node itself stores, other than settings and metadata."""
    return sum(
        tensor.size
        for name, tensor in node.fields.items()
        if tensor.is_numeric and not setting_spec(node, name) and not is_metadata(name)
    )


def neuron_count(root: Graph) -> int:
    shapes = infer_shapes(root)
    neurons = (path for path, node in root.walk() if node.is_a(Family.NEURON))
    return sum(prod(shape) for path in neurons if (shape := shapes[path].output) is not None)

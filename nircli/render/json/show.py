"""`nir show --format json`."""

from typing import Any

from nircli.compare.content import Content, Inferred
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.shapes import infer_shapes
from nircli.model.summary import summarise
from nircli.model.tensor import Tensor
from nircli.model.totals import parameter_count


def model_json(root: Graph) -> dict[str, Any]:
    nodes = [_node(root, path) for path in root]
    return {"schema": 1, "version": root.version, "nodes": nodes, "edges": list(root.all_edges())}


def node_json(root: Graph, path: str) -> dict[str, Any]:
    """The same keys as for a model, holding this node (first, with its fields) and its contents."""
    node = root[path]
    stored = {**Content(root).fields(path), **node.fields}
    fields = {name: _field(t) for name, t in sorted(stored.items()) if not isinstance(t, Inferred)}
    entry = {**_node(root, path), "fields": fields, "producers": [], "users": []}
    edges: list[tuple[str, str]] = []
    if path:
        parent, name = root.split(path)
        level = root.level(parent)
        entry["producers"] = sorted(join(parent, each) for each in level.producers[name])
        entry["users"] = sorted(join(parent, each) for each in level.users[name])
        edges += [(join(parent, a), join(parent, b)) for a, b in level.edges if name in (a, b)]
    nodes = [entry]
    if isinstance(node, Graph) and not node.is_bare:
        nodes += [_node(root, join(path, inner)) for inner in node]
        edges += [(join(path, a), join(path, b)) for a, b in node.all_edges()]
    return {"schema": 1, "version": root.version, "nodes": nodes, "edges": edges}


def _node(root: Graph, path: str) -> dict[str, Any]:
    node, shapes = root[path], infer_shapes(root).get(path)
    return {
        "path": path,
        "type": node.type,
        "input_shape": shapes and shapes.input,
        "output_shape": shapes and shapes.output,
        "parameters": parameter_count(node),
    }


def _field(tensor: Tensor) -> dict[str, Any]:
    entry: dict[str, Any] = {"dtype": tensor.dtype, "shape": tensor.shape}
    if (text := tensor.text()) is not None:
        entry["text"] = text
    if tensor.is_numeric:
        found = summarise(tensor)
        entry |= {"min": found.low, "max": found.high, "zeros": found.zeros}
        entry["non_finite"] = found.nans + found.infinities
    return entry

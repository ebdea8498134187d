"""Digests that are equal exactly when a comparison by name says "same".

People store these, so the recipe is fixed: docs/digests.md states it, and a test pins it.
"""

import hashlib
import json
from typing import Any

from nircli import progress
from nircli.compare.content import Content, setting_value
from nircli.compare.tensors.hashing import tensor_digest
from nircli.compare.tensors.values import tensors_equal
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.tensor import filled


def model_digest(root: Graph) -> str:
    content = Content(root)
    total = sum(t.nbytes for node in content.nodes.values() for t in node.fields.values())
    with progress.task(f"Hashing {root.label}", total):
        return _node_digest(content, "")


def _node_digest(content: Content, path: str) -> str:
    node = content.nodes[path]
    fields: dict[str, Any] = {}
    for name, tensor in content.fields(path).items():
        if (setting := setting_value(node, name, tensor)) is not None:
            fields[name] = setting
        elif not content.is_unsaid(path, name):
            values = tensor_digest(tensor)
            fields[name] = {"dtype": tensor.dtype, "shape": tensor.shape, "values": values}
    # In a neuron of unknown type, v_reset = 0 differs from no v_reset. Digests that users have
    # stored leave out the 0, so the absent field is the one that is marked.
    if not node.primitive and (threshold := node.fields.get("v_threshold")):
        if "v_reset" not in fields:
            fields["v_reset"] = None
        elif threshold.is_numeric and tensors_equal(
            node.fields["v_reset"], filled(0, threshold.shape, threshold.dtype)
        ):
            del fields["v_reset"]
    record: dict[str, Any] = {"type": node.type, "fields": fields}
    if isinstance(node, Graph) and not node.is_bare:
        record["nodes"] = {name: _node_digest(content, join(path, name)) for name in node.nodes}
        record["edges"] = sorted(node.edges)
    text = json.dumps(record, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()

"""nirtorch makes each node an attribute of a torch module, so some names cannot be used.

It has two ways to do that: for an importer that `builds-in-name-order`, and for one whose `order`
is `depth-first`. Both first write each `.` in a name as `_`.
"""

import re
from collections import Counter
from collections.abc import Iterator

from nircli.frameworks.framework import Framework, Quirk
from nircli.importers import torch_names
from nircli.importers.habit import Habit, Needs, Port, Repair
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.node import Node
from nircli.model.ops import Rename
from nircli.model.passes import Moved, Step
from nircli.model.primitives import PORTS

# torch.fx writes the name between double quotes in Python code.
_BREAKS_CODE = re.compile(r'["\\\n\r]')


def applies(framework: Framework) -> bool:
    uses_nirtorch = framework.is_depth_first or Quirk.BUILDS_IN_NAME_ORDER in framework.quirks
    return uses_nirtorch and Quirk.USES_NIR_READ in framework.quirks


def _spelling(name: str) -> str:
    return name.replace(".", "_")


def _is_reserved(name: str, node: Node, framework: Framework) -> bool:
    name = _spelling(name)
    if name in torch_names.MODULE or (name.startswith("__") and name.endswith("__")):
        return True
    if framework.is_depth_first:
        return name in torch_names.GRAPH_EXECUTOR
    if name in torch_names.MODULE_DICT:
        return True
    is_called = node.type not in PORTS
    return is_called and (name in torch_names.GRAPH_MODULE or bool(_BREAKS_CODE.search(name)))


def _unusable(level: Graph, framework: Framework) -> Iterator[tuple[str, Effect, str]]:
    """Yield each name that the importer cannot use, with what it then does."""
    spellings = Counter(map(_spelling, level.nodes))
    for name in level.order:
        if _is_reserved(name, level.nodes[name], framework):
            yield name, Effect.REFUSED, "cannot use this name, since torch reserves it"
        elif "." in name and spellings[_spelling(name)] > 1:
            yield name, Effect.DROPPED, f"treats this node and {_spelling(name)} as one node"


def predict(case: Import) -> Iterator[Prediction]:
    for path, level in case.circuit.root.levels():
        if not (path and case.framework.fuses_loops):
            for name, effect, text in _unusable(level, case.framework):
                yield Prediction(effect, join(path, name), text)


def rename_nodes(graph: Graph, port: Port) -> Iterator[Step]:
    taken = set(map(_spelling, graph.nodes))
    names = {}
    for name, _, _ in _unusable(graph, port.target):
        new = _BREAKS_CODE.sub("_", _spelling(name)) + "_node"
        while new in taken:
            new += "_2"
        taken.add(new)
        names[name] = new
    if names:
        yield Rename("", names)
        yield Moved(names)


HABIT = Habit("names", applies, predict, (Repair(Needs.ALL_NODES, rename_nodes),))

"""Where gradients pass when some tensors are trained, and in which mode.

0 is no gradient. A positive mode is the length of a chain that forward mode can carry along, and
a negative one is reverse mode with that many operands.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import networkx as nx

from nircli.circuit.circuit import lower, reached
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.node import Node
from nircli.model.primitives import FIELDS, OUTPUT, Family, Role, ShapeRule
from nircli.model.selectors import select

_TRAINED_TENSOR_MODE = 1


@dataclass(frozen=True)
class NodeGradient:
    """The gradient at one node. Each trainable field is either `trained` or `frozen`."""

    path: str
    node: Node
    mode: int
    on_path: bool
    surrogate: bool
    through_time: bool
    trained: tuple[str, ...]
    frozen: tuple[str, ...]


@dataclass(frozen=True)
class Gradients:
    """The gradient at every node. `loops` lists its cycles; cycles that touch count as one."""

    nodes: tuple[NodeGradient, ...]
    loops: tuple[tuple[str, ...], ...]


def trainable_fields(node: Node) -> tuple[str, ...]:
    """The node's weights. For an unknown type, those are the fields named like a weight."""
    specs = node.specs if node.primitive else FIELDS
    return tuple(f for f, spec in specs.items() if spec.role is Role.WEIGHT and f in node.fields)


def trainable_nodes(root: Graph, selector: str) -> set[str]:
    """The selected nodes that hold something to train. A subgraph stands for all that is in it."""
    paths = set()
    for path in select(root, selector):
        paths.add(path)
        if isinstance(node := root[path], Graph):
            paths.update(join(path, inner) for inner in node)
    return {path for path in paths if trainable_fields(root[path])}


def trace_gradients(root: Graph, training: Collection[str] | None = None) -> Gradients:
    """Work out where gradients pass. `training` has the paths to train; None trains all."""
    circuit = lower(root)
    steps = circuit.steps
    trained = {
        path: trainable_fields(node) if training is None or path in training else ()
        for path, node in steps.items()
    }
    # An Input is given from outside, so no gradient passes into one.
    inputs = set(circuit.inputs)
    wires = tuple(wire for wire in circuit.wires if wire.target not in inputs)
    circuit = replace(circuit, wires=wires)
    flow = circuit.step_network
    loop_of = {path: number for number, loop in enumerate(circuit.loops) for path in loop}
    modes = _modes(flow, steps, trained, loop_of)
    gradient_path = modes.keys() & circuit.alive
    nodes = []
    loops: dict[int, list[str]] = defaultdict(list)
    for path, node in steps.items():
        on_path = path in gradient_path
        if on_path and path in loop_of:
            loops[loop_of[path]].append(path)
        nodes.append(
            NodeGradient(
                path,
                node,
                modes.get(path, 0),
                on_path,
                surrogate=on_path and node.is_a(Family.SPIKING),
                through_time=on_path and (node.is_a(Family.STATEFUL) or path in loop_of),
                trained=trained[path],
                frozen=() if trained[path] else trainable_fields(node),
            )
        )
    return Gradients(tuple(nodes), tuple(map(tuple, loops.values())))


def _modes(
    flow: "nx.MultiDiGraph[str]",
    steps: Mapping[str, Node],
    trained: Mapping[str, Sequence[str]],
    in_loop: Collection[str],
) -> dict[str, int]:
    """Return the modes that are not 0.

    A reverse mode is a count of operands. Any other mode follows from that of the one operand.
    """
    carrying = reached(flow, (path for path in steps if trained[path]))
    operands: dict[str, list[str]] = defaultdict(list)
    for source, target in flow.edges(carrying):
        operands[target].append(source)
    modes: dict[str, int] = {}
    followers: dict[str, list[str]] = defaultdict(list)
    for path in carrying:
        node = steps[path]
        count = len(operands[path]) + len(trained[path])
        copies = node.type == OUTPUT and flow.in_degree(path) == 1
        is_forward = count == 1 and node.rule is ShapeRule.ELEMENTWISE and path not in in_loop
        if not copies and not is_forward:
            modes[path] = -count
        elif operands[path]:
            followers[operands[path][0]].append(path)
        else:
            modes[path] = _forward_after(_TRAINED_TENSOR_MODE)
    settled = list(modes)
    for operand in settled:
        for path in followers[operand]:
            mode = modes[operand]
            modes[path] = mode if steps[path].type == OUTPUT else _forward_after(mode)
            settled.append(path)
    return modes


def _forward_after(operand_mode: int) -> int:
    return 1 if operand_mode < 0 else operand_mode + 1

"""`order = "depth-first"`: the graph runs as in nirtorch's `GraphExecutor`.

That goes depth first from one Input, in the order of the stored edges, and runs a node when it
first reaches it. It returns the signal of the last node that it visits.
"""

from collections.abc import Iterator
from dataclasses import replace

from nircli.circuit.circuit import lower
from nircli.frameworks.schedule import fused_layer, schedule_of, visits
from nircli.importers.habit import Habit, Needs, Port, Repair
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.wiring import extra_inputs
from nircli.model.graph import Edge, Graph
from nircli.model.names import join
from nircli.model.ops import Op, SetMembers

_KEEP_ONE = "`nir extract`, to keep one"


def predict(case: Import) -> Iterator[Prediction]:
    fused = set()
    for path, level in case.circuit.root.levels():
        if path and case.framework.fuses_loops:
            if fused_layer(level):
                fused.add(path)
        else:
            yield from _ports(case, path, level)
    yield from _late_edges(case, fused)


def _ports(case: Import, path: str, level: Graph) -> Iterator[Prediction]:
    inputs, outputs = level.inputs, level.outputs
    for name in extra_inputs(level):
        text = "runs only what one Input reaches"
        if name not in inputs:
            text += ", and this node has none of its own"
        yield Prediction(Effect.DROPPED, join(path, name), text, _KEEP_ONE)
    names = {join(path, name): name for name in level.nodes}
    visited = [names[each] for each in visits(level, path, case.framework) if each in names]
    if not visited or not outputs:
        return
    returned = next((name for name in reversed(visited) if name in outputs), outputs[0])
    for name in outputs:
        if name != returned:
            text = f"returns only the last Output that it visits, which is {returned}"
            yield Prediction(Effect.DROPPED, join(path, name), text, _KEEP_ONE)
    if visited[-1] not in outputs:
        text = "returns this node's signal in place of the Output's, since it visits it last"
        yield Prediction(Effect.CHANGED, join(path, visited[-1]), text)


def _late_edges(case: Import, fused: set[str]) -> Iterator[Prediction]:
    circuit = case.circuit
    schedule = schedule_of(circuit, case.framework)
    in_loop = {path for loop in circuit.loops for path in loop}
    for path, feeds in schedule.feeds.items():
        if circuit.root.split(path)[0] in fused:
            continue
        for source, is_late in feeds:
            if is_late == ((source, path) in circuit.late) or source in schedule.shifted:
                continue
            advice = "a model whose branches do not rejoin, or snnTorch"
            if source in in_loop and path in in_loop:
                advice = "a loop that is fed at one node"
            text = f"runs it before {source}, so that signal arrives a step late"
            if not is_late:
                text = f"runs it after {source}, so that signal arrives a step early"
            yield Prediction(Effect.CHANGED, path, text, advice)
    unreached = [path for path in circuit.nodes if path in in_loop and path not in schedule.feeds]
    needed = [path for path in unreached if path in circuit.alive]
    if circuit.inputs and needed:
        text = "leaves out a loop that no Input reaches"
        yield Prediction(Effect.DROPPED, needed[0], text, "`nir remove`")


def visit_the_output_last(graph: Graph, port: Port) -> Iterator[Op]:
    """List each loop's edges before the one that leaves it."""
    circuit = lower(graph)
    loop = {path: number for number, part in enumerate(circuit.loops) for path in part}
    exits = {a for a, b in graph.edges if a in loop and loop.get(b) != loop[a]}
    if not exits:
        return
    forward = tuple(wire for wire in circuit.wires if wire[:2] not in circuit.late)
    leads_out = replace(circuit, wires=forward).reached(exits, backwards=True)

    def rank(edge: Edge) -> int:
        if edge[0] not in loop or loop.get(edge[1]) != loop[edge[0]]:
            return 2
        # Within a loop, the way that leads out of it comes last too.
        return 1 if edge[1] in leads_out else 0

    for name, users in graph.users.items():
        ranks = [rank((name, user)) for user in users]
        if ranks != sorted(ranks):
            yield SetMembers("", replace(graph, edges=tuple(sorted(graph.edges, key=rank))))
            return


HABIT = Habit(
    "depth-first",
    lambda framework: framework.is_depth_first,
    predict,
    (Repair(Needs.ALL_NODES, visit_the_output_last),),
)

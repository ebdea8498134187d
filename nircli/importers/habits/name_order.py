"""`builds-in-name-order`: the graph is built as by nirtorch's `nir_to_torch`.

That goes through the sorted names, from the Input's on. It puts off a node that must wait for a
source, unless that source is in a loop with it: then it reads the source a step late.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nircli.frameworks.framework import Quirk
from nircli.importers.building import insert_identities
from nircli.importers.habit import Habit, Needs, Port, Repair, has
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.wiring import extra_inputs, extra_outputs
from nircli.model.graph import Edge, Graph
from nircli.model.names import join
from nircli.model.ops import Op

_KEEP_ONE = "`nir extract`, to keep one"


class _Sweep(NamedTuple):
    """The edges that are read late, the nodes that were put off, and those never built."""

    late: set[Edge]
    put_off: set[str]
    stuck: list[str]


def predict(case: Import) -> Iterator[Prediction]:
    loop_numbers = {path: n for n, loop in enumerate(case.circuit.loops) for path in loop}
    meant = {wire.edge for wire in case.circuit.wires if wire[:2] in case.circuit.late}
    for path, level in case.circuit.root.levels():
        yield from _ports(path, level)
        has_dangling_edges = len(level.users) > len(level.nodes)
        if level.inputs and not has_dangling_edges:
            yield from _order(path, level, _sweep(path, level, loop_numbers), meant)


def _ports(path: str, level: Graph) -> Iterator[Prediction]:
    for name in extra_inputs(level):
        text = "raises an error on a second Input"
        if level.producers[name] or name not in level.inputs:
            text += ", and this node has none of its own"
        yield Prediction(Effect.REFUSED, join(path, name), text, _KEEP_ONE)
    outputs = level.outputs
    for name in extra_outputs(level):
        if name in outputs:
            text = "hangs on a second Output"
            yield Prediction(Effect.REFUSED, join(path, name), text, _KEEP_ONE)
        else:
            text = "hangs on a node that leads to no Output"
            yield Prediction(Effect.REFUSED, join(path, name), text)
    for name in outputs:
        if len(level.producers[name]) > 1:
            text = "does not add up the edges into an Output"
            yield Prediction(Effect.DROPPED, join(path, name), text)


def _order(path: str, level: Graph, sweep: _Sweep, meant: set[Edge]) -> Iterator[Prediction]:
    for name in level.order:
        if name in sweep.put_off and isinstance(level.nodes[name], Graph):
            text = "raises an error on a subgraph whose name sorts before a node that leads to it"
            yield Prediction(Effect.REFUSED, join(path, name), text)
    if sweep.stuck:
        text = "hangs on a loop that nothing feeds"
        yield Prediction(Effect.REFUSED, join(path, sweep.stuck[0]), text, "`nir remove`")
        return
    for source, user in sorted(level.edges):
        if ((source, user) in sweep.late) != ((join(path, source), join(path, user)) in meant):
            text = "lets the names decide where to cut this loop, since it is fed at several nodes"
            advice = "a loop that is fed at one node"
            yield Prediction(Effect.CONVENTION, join(path, user), text, advice)
            return


def _sweep(path: str, level: Graph, loop_numbers: Mapping[str, int]) -> _Sweep:
    """Work out in which round the importer builds each node, without going through each round."""

    def loop_of(name: str) -> int | None:
        node = level.nodes[name]
        if isinstance(node, Graph) and (ports := node.inputs):
            return loop_numbers.get(join(join(path, name), ports[0]))
        return loop_numbers.get(join(path, name))

    names = sorted(level.nodes, key=lambda name: name.encode(errors="surrogateescape"))
    start, outputs = names.index(level.inputs[0]), set(level.outputs)
    place = {n: i for i, n in enumerate(names[start:] + names[:start]) if n not in outputs}
    loops = {name: loop_of(name) for name in level.nodes}
    waits_for = {}
    for name in place:
        sources = set(level.producers[name])
        may_be_late = len(sources) > 1 and loops[name] is not None
        waits_for[name] = {s for s in sources if not (may_be_late and loops[s] == loops[name])}

    rounds: dict[str, int] = {}
    waiting = {name: len(sources) for name, sources in waits_for.items()}
    ready = deque(name for name in place if not waiting[name])
    while ready:
        name = ready.popleft()
        after = (rounds[source] + (place[source] > place[name]) for source in waits_for[name])
        rounds[name] = max(after, default=0)
        for user in set(level.users[name]):
            if name in waits_for.get(user, ()):
                waiting[user] -= 1
                if not waiting[user]:
                    ready.append(user)

    built_at = {name: (number, place[name]) for name, number in rounds.items()}
    late = {
        (source, user)
        for source, user in level.edges
        if source in built_at and user in built_at and built_at[source] >= built_at[user]
    }
    put_off = {name for name in place if rounds.get(name, 1)}
    return _Sweep(late, put_off, [name for name in place if name not in rounds])


def sum_before_outputs(graph: Graph, port: Port) -> Iterator[Op]:
    """Let a node of weights add up the edges into an Output."""
    sums = (name for name in graph.outputs if len(graph.producers[name]) > 1)
    return insert_identities(graph, sums)


HABIT = Habit(
    Quirk.BUILDS_IN_NAME_ORDER,
    has(Quirk.BUILDS_IN_NAME_ORDER),
    predict,
    (Repair(Needs.NO_SCALES, sum_before_outputs),),
)

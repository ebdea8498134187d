"""The order in which a framework runs a circuit's nodes, and so which edges are a step late."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from nircli.circuit.circuit import Circuit
from nircli.frameworks.framework import Framework
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.primitives import INPUT, OUTPUT


class Feed(NamedTuple):
    source: str
    is_late: bool


@dataclass(frozen=True, eq=False)
class Schedule:
    """The order in which a circuit's nodes run, and what feeds each.

    `feeds` has the edges into each node that runs. `unbiased` nodes lose their bias.

    `shifted` neurons take the usual step, but the framework shows their spikes one step later.
    The edges that leave them are already marked as late.
    """

    feeds: Mapping[str, tuple[Feed, ...]]
    unbiased: frozenset[str] = frozenset()
    shifted: frozenset[str] = frozenset()

    @cached_property
    def groups(self) -> list[list[str]]:
        """The nodes in the order of running: a loop's together, and any other alone."""
        place = {path: number for number, path in enumerate(self.feeds)}
        edges = [(feed, path) for path, feeds in self.feeds.items() for feed in feeds]
        if all(place[feed.source] < place[path] for feed, path in edges):
            return [[path] for path in place]
        import networkx as nx

        network: nx.DiGraph[str] = nx.DiGraph()
        network.add_nodes_from(place)
        network.add_edges_from((feed.source, path) for feed, path in edges if not feed.is_late)
        rank = {p: n for n, p in enumerate(nx.lexicographical_topological_sort(network, place.get))}
        network.add_edges_from((feed.source, path) for feed, path in edges)
        parts = nx.condensation(network)
        members = {n: sorted(parts.nodes[n]["members"], key=rank.__getitem__) for n in parts}
        order = nx.lexicographical_topological_sort(parts, lambda n: rank[members[n][0]])
        return [members[number] for number in order]

    def is_loop(self, group: list[str]) -> bool:
        return len(group) > 1 or any(feed.source == group[0] for feed in self.feeds[group[0]])


def feeds_of(circuit: Circuit) -> dict[str, tuple[Feed, ...]]:
    """Return the edges into each node, late where they close a loop."""
    return {
        path: tuple(Feed(source, (source, path) in circuit.late) for source in sources)
        for path, sources in circuit.producers.items()
    }


def schedule_of(circuit: Circuit, framework: Framework) -> Schedule:
    if framework.is_depth_first:
        schedule = _depth_first_schedule(circuit, framework)
    else:
        schedule = Schedule(feeds_of(circuit))
    late_types = {kind for kind, model in framework.neurons.items() if model.is_late}
    shifted = frozenset(path for path in schedule.feeds if circuit.nodes[path].type in late_types)
    return _with_late_spikes(schedule, circuit, shifted) if shifted else schedule


def _with_late_spikes(schedule: Schedule, circuit: Circuit, shifted: frozenset[str]) -> Schedule:
    """Mark the edges that leave the `shifted` neurons as late.

    A layer's own loop is late already, where it closes, and is not late a second time.
    """

    def is_own_loop(neuron: str, user: str) -> bool:
        return circuit.users[user] == [neuron] and Feed(user, True) in schedule.feeds[neuron]

    feeds = {}
    for path, found in schedule.feeds.items():
        feeds[path] = tuple(
            Feed(source, is_late or (source in shifted and not is_own_loop(source, path)))
            for source, is_late in found
        )
    return replace(schedule, feeds=feeds, shifted=shifted)


def _depth_first_schedule(circuit: Circuit, framework: Framework) -> Schedule:
    edges = [wire[:2] for wire in circuit.wires]
    visited = [*visits(circuit.root, "", framework)]
    place = {path: n for n, path in enumerate(p for p in visited if p in circuit.nodes)}
    handed_on: dict[str, tuple[str, set[str]]] = {}
    unbiased = set()
    for path, level in list(circuit.root.levels())[1:]:
        if fused := framework.fuses_loops and fused_layer(level):
            entry, neuron, weights, last = (join(path, name) for name in fused)
            inside = {entry, neuron, weights, last}
            edges = [edge for edge in edges if not inside.issuperset(edge)]
            edges += [(entry, neuron), (neuron, weights), (weights, neuron), (neuron, last)]
            unbiased.add(weights)
        elif inner := [p for p in visits(level, path, framework) if p in circuit.nodes]:
            handed_on |= {join(path, port): (inner[-1], {*inner}) for port in level.outputs}
    feeds: dict[str, list[Feed]] = {
        path: [] for path in circuit.nodes if path in place or path in circuit.outputs
    }
    for source, target in edges:
        last, inside = handed_on.get(source, (source, set()))
        source = source if target in inside else last
        if source in place and target in place:
            feeds[target].append(Feed(source, place[source] >= place[target]))
    return Schedule({path: tuple(found) for path, found in feeds.items()}, frozenset(unbiased))


def visits(level: Graph, path: str, framework: Framework) -> Iterator[str]:
    """Yield the paths that a search from the Inputs reaches, depth first and in edge order."""
    if path and (fused := framework.fuses_loops and fused_layer(level)):
        yield from (join(path, name) for name in fused)
        return
    seen: set[str] = set()
    pending = level.inputs[::-1]
    while pending:
        if (name := pending.pop()) in seen or name not in level.nodes:
            continue
        seen.add(name)
        yield join(path, name)
        if isinstance(node := level.nodes[name], Graph):
            yield from visits(node, join(path, name), framework)
        pending += level.users[name][::-1]


def fused_layer(level: Graph) -> tuple[str, str, str, str] | None:
    """Return the Input, CubaLIF, weights and Output of a subgraph that has just those."""
    kinds = {node.type.replace("Affine", "Linear"): name for name, node in level.nodes.items()}
    if len(level.nodes) != 4 or kinds.keys() != {INPUT, "CubaLIF", "Linear", OUTPUT}:
        return None
    return kinds[INPUT], kinds["CubaLIF"], kinds["Linear"], kinds[OUTPUT]

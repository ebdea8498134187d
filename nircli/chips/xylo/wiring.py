"""The graphs that Rockpool's mapper takes, and the order in which it numbers their neurons."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from nircli.chips.description import Chip
from nircli.chips.problems import Outcome, Problem
from nircli.errors import listing
from nircli.frameworks.schedule import fused_layer
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.primitives import INPUT, OUTPUT, PORTS, Family, ShapeRule

_WEIGHTS = "weights"
_NEURONS = "neurons"
_OTHER = "other"
_MAY_FOLLOW = {INPUT: (_WEIGHTS,), _WEIGHTS: (_NEURONS,), _NEURONS: (_WEIGHTS, OUTPUT), OUTPUT: ()}


class Connection(NamedTuple):
    """A weight layer, with the Input or neuron layer before it, and the neuron layer after it."""

    path: str
    source: str
    target: str


class Wiring:
    """A model's top level, in which a subgraph counts as one recurrent layer, as it does there.

    All but `problems` needs a model that `problems` does not refuse.
    """

    def __init__(self, root: Graph, chip: Chip) -> None:
        self.root, self.chip = root, chip
        self.users = {name: list(dict.fromkeys(root.users[name])) for name in root.nodes}
        self.producers = {name: list(dict.fromkeys(root.producers[name])) for name in root.nodes}
        self.kinds = {name: self._kind(name) for name in root.order}
        # For a subgraph: the paths of its neurons, and of their own weights.
        self.fused: dict[str, tuple[str, str]] = {}
        for name, node in root.nodes.items():
            if isinstance(node, Graph) and (names := fused_layer(node)):
                self.fused[name] = join(name, names[1]), join(name, names[2])

    def _kind(self, name: str) -> str:
        node = self.root.nodes[name]
        if isinstance(node, Graph):
            return _NEURONS if fused_layer(node) else _OTHER
        if node.type in PORTS:
            return node.type
        if node.is_a(Family.NEURON):
            return _NEURONS
        return _WEIGHTS if node.rule is ShapeRule.DENSE else _OTHER

    def _of_kind(self, kind: str) -> list[str]:
        return [name for name, found in self.kinds.items() if found == kind]

    def problems(self) -> list[Problem]:
        found = [*self._types(), *self._ports()]
        has_one_of_each = len(self.root.inputs) == len(self.root.outputs) == 1
        if has_one_of_each and not self._of_kind(_OTHER):
            found += [*self._edges()] or [*self._branches()] or [*self._order()]
        return found

    def _types(self) -> Iterator[Problem]:
        chip = self.chip.name
        for name in self.root.order:
            node = self.root.nodes[name]
            if isinstance(node, Graph):
                if name not in self.fused:
                    message = f"{name} is a subgraph, and Rockpool takes one only if it is a "
                    yield Problem(name, message + "CubaLIF with its own weights")
            elif node.type not in (*PORTS, "Linear", "Affine", "CubaLIF"):
                message = f"{name} has the type {node.type}, which {chip} does not support"
                hint = None
                if node.primitive is None or node.type in ("Delay", "Threshold"):
                    hint = "a model of weights and neurons alone"
                yield Problem(name, message, hint)

    def _ports(self) -> Iterator[Problem]:
        for kind in PORTS:
            names = self._of_kind(kind)
            if len(names) != 1:
                message = f"the model has {len(names)} {kind}s, but {self.chip.name} needs one"
                yield Problem("", message, "`nir extract`, to keep one" if names else "`nir fix`")
            elif names != [kind.lower()]:
                message = f"{names[0]}: Rockpool's mapper needs the {kind} to be named "
                yield Problem(names[0], message + f"'{kind.lower()}'")

    def _edges(self) -> Iterator[Problem]:
        nodes = self.root.nodes
        for source, user in dict.fromkeys(self.root.edges):
            if source not in nodes or user not in nodes:
                message = f"the edge from {source} to {user} names a node that is missing"
                yield Problem("", message, "`nir fix`", edge=(source, user))
            elif self.kinds[user] not in _MAY_FOLLOW[self.kinds[source]]:
                message = f"{source} ({nodes[source].type}) feeds {user} ({nodes[user].type}), "
                message += f"but on {self.chip.name} weights and neurons must alternate"
                yield Problem(user, message, edge=(source, user))

    def _branches(self) -> Iterator[Problem]:
        """Yield each place where the mapper would follow one edge, and lose the others."""
        joined: dict[tuple[str, ...], str] = {(n, n): own for n, (_, own) in self.fused.items()}
        for name, kind in self.kinds.items():
            producers, users = self.producers[name], self.users[name]
            if kind in (_WEIGHTS, OUTPUT) and len(producers) > 1:
                message = f"{name} sums several layers ({listing(producers, most=4)})"
                yield Problem(name, f"{message}, and Rockpool's mapper keeps only one")
            if kind in (_WEIGHTS, INPUT) and len(users) > 1:
                message = f"{name} feeds several layers ({listing(users, most=4)})"
                yield Problem(name, f"{message}, and Rockpool's mapper keeps only one")
            if kind != OUTPUT and not users:
                yield Problem(name, f"{name} leads nowhere, on which Rockpool's mapper fails")
            if kind == _WEIGHTS and len(producers) == len(users) == 1:
                twin = joined.setdefault((*producers, *users), name)
                if twin != name:
                    message = f"{name} joins the same layers as {twin}"
                    yield Problem(name, f"{message}, and Rockpool's mapper keeps only one")

    def _order(self) -> Iterator[Problem]:
        reached = _depth_first(self.root.inputs[0], self.users)
        if missed := [name for name in self.kinds if name not in reached]:
            message = f"nothing leads from the Input to {listing(missed, most=4)}"
            yield Problem(missed[0], message, "`nir remove`, or `nir rewire`")
            return
        readout = self._readout
        last = [name for name in reached if self.kinds[name] not in PORTS][-1]
        if readout in self.fused or len(self.users[readout]) > 1:
            message = f"{readout} is the output layer and feeds more than the Output, "
            yield Problem(readout, message + f"which {self.chip.name} does not support")
        elif last != readout:
            message = f"Rockpool's mapper reaches {last} last, and takes it for the output layer: "
            message += "a loop must be listed before the edge that leaves it, and no connection "
            yield Problem(last, message + "may skip a layer")
        elif len(self._of_kind(_NEURONS)) > 1 and self._first == self._last:
            yield from self._one_layer_for_both_ends()

    def _one_layer_for_both_ends(self) -> Iterator[Problem]:
        name, chip = self._first, self.chip
        if "needs-two-hidden-layers" in chip.mapper_quirks:
            message = f"{name} takes the input and feeds the output layer, but Rockpool's mapper "
            yield Problem(name, message + f"for {chip.name} needs a hidden layer for each")
        elif "readout-sources-last" in chip.mapper_quirks and len(self.hidden) > 1:
            message = f"{name} feeds the output layer, but on {chip.name} Rockpool connects the "
            message += f"last hidden neurons to it, which are those of {self.hidden[-1]}"
            yield Problem(name, message, outcome=Outcome.DAMAGED)

    @property
    def _readout(self) -> str:
        return self.producers[self.root.outputs[0]][0]

    @property
    def _first(self) -> str:
        """The hidden layer that takes the input."""
        return self.users[self.users[self.root.inputs[0]][0]][0]

    @property
    def _last(self) -> str:
        """The hidden layer that feeds the readout."""
        return self.producers[self.producers[self._readout][0]][0]

    def _path(self, name: str) -> str:
        return self.fused[name][0] if name in self.fused else name

    @property
    def readout(self) -> str:
        return self._path(self._readout)

    @cached_property
    def hidden(self) -> list[str]:
        """The paths of the hidden layers, in the order of their neurons on the chip."""
        names = [n for n in self._search_order() if self.kinds[n] == _NEURONS]
        names.remove(self._readout)
        if "readout-sources-last" in self.chip.mapper_quirks:
            middle = [name for name in names if name not in (self._first, self._last)]
            names = list(dict.fromkeys([self._first, *middle, self._last]))
        return [self._path(name) for name in names]

    def _search_order(self) -> list[str]:
        """Return the nodes as the mapper finds them: it follows edges in both directions.

        At a signal it takes the nodes that write to it, latest listed first, and then those that
        read it. That decides the order of a sum, which matters where a current saturates.
        """
        listed = dict.fromkeys(name for edge in self.root.edges for name in edge)
        place = {name: number for number, name in enumerate(listed)}

        def around(writer: str, reader: str) -> list[str]:
            writers = sorted(self.producers[reader], key=place.__getitem__, reverse=True)
            return [*writers, *sorted(self.users[writer], key=place.__getitem__)]

        nearby: dict[str, list[str]] = {}
        for name in self.kinds:
            before = [n for source in self.producers[name] for n in around(source, name)]
            after = [n for user in self.users[name] for n in around(name, user)]
            nearby[name] = before + after
        return _depth_first(self.root.inputs[0], nearby)

    @cached_property
    def connections(self) -> list[Connection]:
        found = [
            Connection(name, self._path(self.producers[name][0]), self._path(self.users[name][0]))
            for name in self._of_kind(_WEIGHTS)
        ]
        return found + [Connection(own, path, path) for path, own in self.fused.values()]


def _depth_first(start: str, neighbours: Mapping[str, Sequence[str]]) -> list[str]:
    seen: dict[str, None] = {}
    pending = [start]
    while pending:
        name = pending.pop()
        if name not in seen:
            seen[name] = None
            pending.extend(reversed(neighbours[name]))
    return list(seen)

"""A program with one node swapped, made without working out all the other nodes again."""

from collections.abc import Mapping
from dataclasses import dataclass

from nircli.circuit.circuit import Circuit, lower
from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.reading import Reading
from nircli.importers.reading import as_read
from nircli.model.editable import apply
from nircli.model.ops import PutNode
from nircli.model.resolve import Resolved
from nircli.simulate.program import Program


def with_node(
    program: Program, stored: Circuit, path: str, new: Resolved, reading: Reading
) -> Program:
    """Return the program for `stored` with a node that takes and gives the same shapes as the old.

    `program` is that of `stored`. `reading` differs from its own only in that node's reset.
    """
    root = apply(stored.root, [PutNode(*stored.root.split(path), new.node)])
    circuit = lower(root)
    is_as_stored = type(program) is Program and program.circuit is stored
    if not is_as_stored or as_read(root, reading.framework) is not root:
        return program.for_circuit(circuit, reading)
    known = {**stored.resolved, path: new}
    circuit = _ResolvedCircuit(root, circuit.nodes, circuit.wires, circuit.loose_edges, known)
    return Variant(circuit, reading, program, path)


@dataclass(frozen=True, eq=False)
class _ResolvedCircuit(Circuit):
    known: Mapping[str, Resolved]

    @property
    def resolved(self) -> Mapping[str, Resolved]:
        return self.known


class Variant(Program):
    """Takes all nodes but the `swapped` one from the `original`."""

    def __init__(self, circuit: Circuit, reading: Reading, original: Program, swapped: str) -> None:
        self._original, self._swapped = original, swapped
        super().__init__(circuit, reading)

    def _taken(self, path: str) -> Resolved:
        return super()._taken(path) if path == self._swapped else self._original.nodes[path]

    def _dynamics(self, path: str) -> Dynamics:
        known = None if path == self._swapped else self._original.dynamics.get(path)
        return known or super()._dynamics(path)

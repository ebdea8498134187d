"""What a comparison by function needs from a file's record, and from its reading."""

from nircli.circuit.circuit import Circuit
from nircli.frameworks import record
from nircli.frameworks.reading import Reading, format_time_step
from nircli.frameworks.trainers import FORMAT


def recorded_readouts(circuit: Circuit) -> dict[str, str]:
    """Return the node that the file says to score, with "output" or "v" for what of it."""
    found = {
        path: node.fields[record.READOUT].text() or ""
        for path, node in circuit.nodes.items()
        if record.READOUT in node.fields
    }
    on_root = circuit.root.fields.get(record.READOUT)
    if on_root and (path := on_root.text() or "") in circuit.nodes:
        found.setdefault(path, "output")
    return found


def used_nodes(circuit: Circuit) -> frozenset[str]:
    """Return the nodes that lead to an Output, or to the node that is scored."""
    scored = recorded_readouts(circuit).keys() - circuit.alive
    return circuit.alive | circuit.reached(scored, backwards=True) if scored else circuit.alive


def step_length(circuit: Circuit, reading: Reading) -> float:
    """Return the time step or, where each layer has its own, the one that the file implies."""
    return reading.time_step.dt or format_time_step(circuit.root).dt or 1.0


def reading_name(reading: Reading) -> str:
    """Return in a few words whose equations a reading has."""
    origin = reading.origin
    if origin is None or origin.framework in (None, FORMAT):
        return reading.framework.title
    if origin.is_converted:
        return f"converted for {origin.framework}"
    return ", ".join([str(origin.framework), *origin.options])

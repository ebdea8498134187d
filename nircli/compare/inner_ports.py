"""Which ports of subgraphs say something of their own, and so must survive a flattening."""

from nircli.circuit.circuit import lower
from nircli.model.blocks import Shape
from nircli.model.graph import Graph
from nircli.model.shapes import infer_shapes


def telling_ports(a: Graph, b: Graph) -> set[str]:
    """Return those whose shape nothing bears out, unless the other model has just the same."""
    (old, doubted_a), (new, doubted_b) = _ports(a), _ports(b)
    found = set()
    for path, is_contradicted in (*doubted_a.items(), *doubted_b.items()):
        if old[path] != new[path] if path in old and path in new else is_contradicted:
            found.add(path)
    return found


def _ports(root: Graph) -> tuple[dict[str, Shape | None], dict[str, bool]]:
    """Return each inner port's shape and, for the doubtful, whether a neighbour contradicts it."""
    circuit = lower(root)
    shapes = infer_shapes(root) if len(circuit.steps) < len(circuit.nodes) else {}
    declared = {p: n.integers("shape") for p, n in circuit.nodes.items() if p not in circuit.steps}
    doubted = {}
    for path, shape in declared.items():
        around = {shapes[each].output for each in circuit.producers[path]}
        around |= {shapes[each].input for each in circuit.users[path]}
        known = [each for each in around if each]
        if set(known) != {shape}:
            # Leading batch axes are an exporter's habit, and contradict nothing.
            pairs = (zip(each[::-1], (shape or ())[::-1], strict=False) for each in known)
            doubted[path] = any(x != y for pair in pairs for x, y in pair)
    return declared, doubted

"""Find the ports of subgraphs that a flat comparison must keep, or it would miss a change."""

from nircli.circuit.circuit import lower
from nircli.model.blocks import Shape
from nircli.model.graph import Graph
from nircli.model.shapes import infer_shapes


def ports_to_keep(a: Graph, b: Graph) -> set[str]:
    """Return the inner ports whose shape differs from their neighbours', and matters.

    If both models have the port, it matters if its shape changed. Otherwise it matters if a
    neighbour contradicts it.
    """
    old_shapes, doubtful_a = _inner_ports(a)
    new_shapes, doubtful_b = _inner_ports(b)
    found = set()
    for path, is_contradicted in (*doubtful_a.items(), *doubtful_b.items()):
        if path in old_shapes and path in new_shapes:
            if old_shapes[path] != new_shapes[path]:
                found.add(path)
        elif is_contradicted:
            found.add(path)
    return found


def _inner_ports(root: Graph) -> tuple[dict[str, Shape | None], dict[str, bool]]:
    """Return each inner port's shape, and whether each doubtful one is contradicted."""
    circuit = lower(root)
    declared = {
        path: node.integers("shape")
        for path, node in circuit.nodes.items()
        if path not in circuit.steps
    }
    shapes = infer_shapes(root) if declared else {}
    doubtful = {}
    for path, shape in declared.items():
        around = {shapes[each].output for each in circuit.producers[path]}
        around |= {shapes[each].input for each in circuit.users[path]}
        known = {each for each in around if each}
        if known != {shape}:
            doubtful[path] = any(_last_axes_differ(each, shape or ()) for each in known)
    return declared, doubtful


def _last_axes_differ(one: Shape, other: Shape) -> bool:
    """Compare shapes from the end, since exporters often add batch axes in front."""
    return any(x != y for x, y in zip(reversed(one), reversed(other), strict=False))

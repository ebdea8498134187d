"""The rule that shapes match along edges, and the search for the node that is wrong."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from math import prod

from nircli.circuit.circuit import Wire
from nircli.errors import listing
from nircli.model.blocks import Shape
from nircli.model.editable import EditableGraph
from nircli.model.names import bracketed, join, named
from nircli.model.node import Node
from nircli.model.ops import SetFields
from nircli.model.primitives import OUTPUT, Family, ShapeRule
from nircli.model.resolve import is_sound
from nircli.model.shape_rules import node_shapes
from nircli.rules.checked_model import CheckedModel
from nircli.rules.checks.fields import width_hint
from nircli.rules.finding import Finding, Level
from nircli.rules.rule import rule


@rule("shape-mismatch", Level.ERROR)
def shape_mismatch(model: CheckedModel) -> Iterator[Finding]:
    """A node cannot take the shape that arrives along an edge.

    A node that fits neither of its neighbours is reported once. `nir fix` fixes a Flatten whose
    `input_type` is wrong, or whose `start_dim` counted the batch axis, where that satisfies both
    sides; fields of one value on a wider layer; and a subgraph's port that alone disagrees.
    """
    by_cause: dict[Hashable, list[Finding]] = {}
    for finding in _along_edges(model):
        by_cause.setdefault(finding.cause, []).append(finding)
    for first, *rest in by_cause.values():
        others = listing((" → ".join(finding.edge or ()) for finding in rest), most=4)
        yield replace(first, message=f"{first.message} (also at {others})") if rest else first
        yield from rest
    yield from _without_output(model)


def _along_edges(model: CheckedModel) -> Iterator[Finding]:
    signals = model.signals
    flattens = {signals.out_of(path): fix for path, fix in model.flatten_repairs.items()}
    # The mismatches that would disappear if an earlier one were fixed, each with that one's cause.
    explained: dict[Hashable, Hashable] = {}
    for wire in signals.wires:
        given, taken = model.shapes[wire.source].output, model.shapes[wire.target].input
        # A length below 1 comes from a field that is reported as such.
        if not given or not taken or given == taken or min(*given, *taken) < 1:
            continue
        message = f"{wire.source} gives {bracketed(given)}, but {wire.target} takes "
        finding = Finding(wire.edge[1], message + bracketed(taken), "", edge=wire.edge)
        signal, after = signals.out_of(wire.source), signals.out_of(wire.target)
        if repair := model.flatten_repairs.get(wire.target) or flattens.get(signal):
            yield _repairable(model, finding, repair)
            continue
        if repair := model.width_repairs.get(wire.target) or model.width_repairs.get(wire.source):
            yield replace(finding, hint=width_hint(repair), repair=repair, cause=repair)
            continue
        cause = explained.get((signal, given, taken), (signal, given, taken))
        hint, would_give = _diagnosis(model, wire, given, taken)
        explained.setdefault((after, model.shapes[wire.target].output, would_give), cause)
        yield replace(finding, hint=hint, cause=cause)


def _repairable(model: CheckedModel, finding: Finding, repair: SetFields) -> Finding:
    values = (f"{name} to {new.read().tolist()}" for name, new in repair.fields.items() if new)
    hint = f"sets {' and '.join(values)} in {named(repair.path)}"
    message = finding.message
    if "start_dim" in repair.fields:
        (start,) = model.nodes[repair.path].integers("start_dim") or ()
        message += f": start_dim {start} of {named(repair.path)} counts a batch axis"
    return replace(finding, message=message, hint=hint, repair=repair, cause=repair)


def _diagnosis(
    model: CheckedModel, wire: Wire, given: Shape, taken: Shape
) -> tuple[str, Shape | None]:
    """Return a hint, and the shape that the target would give if it were the node to fix."""
    path = wire.target
    node = model.nodes[path]
    or_source = f"or on {wire.source}, to give {bracketed(taken)}"
    hint = f"`nir replace` on {path}, to take {bracketed(given)}, {or_source}"
    if node.keeps_shape:
        demands = model.signals.into(path).demands
        if list(demands) == [given]:
            hint = f"`nir replace` on {path}: the weights around it ask for {bracketed(given)}"
        elif given[1:] == taken and node.is_a(Family.NEURON):
            hint = f"export {path} with a value for each neuron: its fields lack the channel axis"
        return hint, given
    if node.rule is ShapeRule.DENSE:
        if model.shapes[path].output == given and _would_fit(model, path, taken):
            return f"transposing the weight of {path}: NIR stores it as [outputs, inputs]", taken
        if (prod(given),) == taken and model.nodes[wire.source].rule is not ShapeRule.FLATTEN:
            return _flatten_hint(model, wire, taken), None
        return hint, None
    fields = {name: tensor for name, tensor in node.fields.items() if name != node.inferable}
    would_take, would_give = node_shapes(replace(node, fields=fields), given)
    if (
        would_take == given
        and would_give
        and "input_shape" in node.fields
        and _would_fit(model, path, would_give)
    ):
        hint = f"`nir replace` on {path}, to set input_shape to {bracketed(given[1:])}, {or_source}"
    return hint, would_give


def _would_fit(model: CheckedModel, path: str, shape: Shape) -> bool:
    """Whether the node could give this shape, and still fit every user that it fits now."""
    now = model.shapes[path].output
    users = (model.shapes[user].input for user in model.circuit.users.get(path, ()))
    return shape == now or now not in users


def _flatten_hint(model: CheckedModel, wire: Wire, taken: Shape) -> str:
    """Suggest a Flatten. `nir insert` affects all users, so it needs all to want flat input."""
    source = wire.edge[0]
    parent, name = model.root.split(source)
    level = model.root.level(parent)
    users = [join(parent, user) for user in level.users[name] if user in level.nodes]
    if model.nodes[source].type == OUTPUT or any(model.shapes[u].input != taken for u in users):
        return f"export it with a Flatten before {wire.target}"
    free = EditableGraph(level).free_name("flat")
    return f"`nir insert --after {source} --name {free} --type Flatten --set start_dim=0`"


def _without_output(model: CheckedModel) -> Iterator[Finding]:
    """Find the nodes whose fields are valid, but that cannot work on the shape that arrives."""
    edges = {wire.target: wire.edge for wire in model.signals.wires}
    for path, node, primitive in model.primitives():
        shapes = model.shapes[path]
        if shapes.output or not shapes.input or node.keeps_shape or not is_sound(node):
            continue
        if primitive.rule is ShapeRule.FLATTEN:
            dims = (axis for name in ("start_dim", "end_dim") for axis in node.integers(name) or ())
            reason = "has no axes {} to {} to flatten".format(*dims)
        elif not primitive.spatial_axes:
            continue
        elif len(shapes.input) <= primitive.spatial_axes:
            reason = f"a {node.type} takes {primitive.spatial_axes + 1} axes, channels first"
        else:
            reason = f"its {bracketed(_window(node))} window does not fit in that"
        message = f"{named(path)} gets {bracketed(shapes.input)}, but {reason}"
        hint = f"other settings for {named(path)} (`nir replace --set`), or another shape before it"
        finding = Finding(path, message, hint, edge=edges.get(path))
        repair = model.flatten_repairs.get(path)
        yield _repairable(model, finding, repair) if repair else finding


def _window(node: Node) -> Shape:
    is_pool = node.rule is ShapeRule.POOLING
    return (node.integers("kernel_size") or ()) if is_pool else node.fields["weight"].shape[2:]

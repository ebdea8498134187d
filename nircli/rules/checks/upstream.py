"""The rule about valid models that upstream's reader refuses."""

from collections.abc import Iterator
from dataclasses import replace

from nircli.model.names import bracketed
from nircli.model.ops import SetFields
from nircli.model.resolve import is_sound
from nircli.model.shape_rules import inferred_field
from nircli.model.tensor import setting_tensor
from nircli.rules.checked_model import CheckedModel
from nircli.rules.finding import Finding, Level
from nircli.rules.rule import rule
from nircli.rules.upstream.refusals import VALID, has_placeholder, refusal, refusals


@rule(VALID, Level.WARNING)
def upstream_rejects(model: CheckedModel) -> Iterator[Finding]:
    """The model is valid, but `nir.read` 1.0.8 refuses it.

    That release miscomputes convolutions with groups or with kernels that are not square. It also
    refuses a convolution with no `input_shape` (which `nir fix` infers), a name with a `/` (for
    which it writes `.`), a file that holds a bare node, and a subgraph with several Inputs or
    Outputs. A refusal that another rule explains is left to that rule.
    """
    for path, node in model.nodes.items():
        if (name := node.inferable) and has_placeholder(node) and is_sound(node):
            reason = f"its {name} is a placeholder, {bracketed(node.integers(name) or ())}"
            yield _inferable(model, refusal(path, reason, "", field=name))
    for found in refusals(model.unbatched):
        if found.rule == VALID:
            node = model.unbatched[found.node]
            is_absent = found.field and found.field == node.inferable not in node.fields
            yield _inferable(model, found) if is_absent else found


def _inferable(model: CheckedModel, found: Finding) -> Finding:
    """Add the fix to a finding, unless the shapes around the node are in doubt."""
    path, name = found.node, str(found.field)
    node = model.nodes[path]
    value = inferred_field(node, model.shapes[path].arriving)
    repair = model.flatten_repairs.get(path)
    around = model.signals.into(path), model.signals.out_of(path)
    if value and not repair and all(len(model.signal_shapes[each]) == 1 for each in around):
        repair = SetFields(
            path, {name: setting_tensor(value[0] if node.spatial_axes == 1 else value)}
        )
    if value and repair:
        return replace(found, hint=f"sets it to {bracketed(value)}", repair=repair)
    return replace(found, hint="fixing the shapes around it first, since it is inferred from them")

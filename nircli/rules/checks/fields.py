"""Rules about which fields a node has, and their shapes."""

from collections.abc import Iterator
from math import prod

from nircli.circuit.widths import MOST_BROADCAST
from nircli.errors import listing, near_names
from nircli.model.blocks import Shape
from nircli.model.names import bracketed, named, path_text
from nircli.model.node import Node
from nircli.model.ops import SetFields
from nircli.model.primitives import MOST_AXES, Extent, ShapeRule
from nircli.model.resolve import faults, missing_fields, unknown_fields, wanted_shape
from nircli.model.tensor import Tensor, filled, setting_tensor
from nircli.rules.checked_model import CheckedModel
from nircli.rules.finding import Finding, Level
from nircli.rules.rule import rule


@rule("missing-field", Level.ERROR)
def missing_field(model: CheckedModel) -> Iterator[Finding]:
    """A node lacks a field that its type needs.

    `v_reset`, `w_in`, `start_dim` and `end_dim` have defaults, and `input_shape` and `input_type`
    follow from the shape that arrives, so those may be absent.
    """
    for path, node in model.nodes.items():
        for name in missing_fields(node):
            message = f"{named(path)} has no {name}, which every {node.type} needs"
            yield Finding(path, message, _set_hint(path, name), field=name)


def _set_hint(path: str, name: str) -> str:
    return f"`nir replace --node {path_text(path)} --set {name}=VALUE`"


@rule("field-shape", Level.ERROR)
def field_shape(model: CheckedModel) -> Iterator[Finding]:
    """A field does not fit the rest of its node.

    For example a bias of the wrong length, neuron fields of different shapes, a stride of 0, or
    text in place of numbers. `nir fix` repeats a field of one value across a wider layer.
    """
    for path, node in model.nodes.items():
        for name, fault in faults(node):
            repair = model.width_repairs.get(path)
            hint = width_hint(repair) if repair else _set_hint(path, name)
            yield Finding(path, f"{name} of {named(path)} {fault}", hint, field=name, repair=repair)


def width_hint(repair: SetFields) -> str:
    name, tensor = next((name, each) for name, each in repair.fields.items() if each)
    if name == "shape":
        return (
            f"sets the shape of {repair.path} to {tensor.read().tolist()}, to match its neighbours"
        )
    return (
        f"repeats {listing(repair.fields)} of {repair.path} to the shape {bracketed(tensor.shape)}"
    )


@rule("unknown-field", Level.WARNING)
def unknown_field(model: CheckedModel) -> Iterator[Finding]:
    """A node has a field that its type does not define.

    `nir.read` refuses the file. Anything may be stored under `metadata`.
    """
    for path, node in {"": model.root, **model.nodes}.items():
        if primitive := node.primitive:
            absent = [name for name in primitive.fields if name not in node.fields]
            for name in unknown_fields(node):
                near = near_names(name, absent)
                hint = f"export it as {near[0] if near else f'metadata/{name}'}"
                message = f"{named(path)} has a field {name}, which no {node.type} has"
                yield Finding(path, message, hint, field=name)


@rule("batch-axis", Level.WARNING)
def batch_axis(model: CheckedModel) -> Iterator[Finding]:
    """A port or a neuron's fields have batch or time axes in front.

    Shapes in NIR have neither, and `nir.read` refuses the file. Any extra leading axes count on a
    port, and leading 1s on fields, but only where the rest is the shape that the neighbours ask
    for. `nir fix` strips them.
    """
    for path, repair in model.batch_repairs.items():
        name = next(iter(repair.fields))
        stored = model.root[path]
        if stored.specs[name].is_setting:
            what = named(path)
            old, new = stored.integers(name) or (), model.nodes[path].integers(name) or ()
        else:
            what = f"{named(path)} ({listing(repair.fields)})"
            old, new = stored.fields[name].shape, model.nodes[path].fields[name].shape
        message = f"{what} has the shape {bracketed(old)}, with a batch or time axis in front"
        field = name if len(repair.fields) == 1 else None
        yield Finding(path, message, f"makes it {bracketed(new)}", field=field, repair=repair)


@rule("scalar-field", Level.WARNING)
def scalar_field(model: CheckedModel) -> Iterator[Finding]:
    """A field is a single number, or a port's shape is empty.

    It takes the node's shape here, but `nir.read` and most chip libraries want that spelled out.
    `nir fix` does so, unless the neighbours disagree on the shape or say nothing of it.
    """
    for path, node, primitive in model.primitives():
        if primitive.rule is ShapeRule.PORT:
            values = node.integers("shape")
            names = ["shape"] if values is not None and not any(values) else []
            message = f"{named(path)} has an empty shape, {bracketed(values or ())}"
        else:
            names = [name for name in primitive.parameters if _is_one_number(node, name)]
            message = f"{named(path)} has a single number for {listing(names)}"
        if not names:
            continue
        field = names[0] if len(names) == 1 else None
        shape = wanted_shape(node, node.specs[names[0]])
        if not shape and node.keeps_shape:
            around = model.signal_shapes[model.signals.into(path)]
            shape = next(iter(around)) if len(around) == 1 else None
        if shape and len(shape) <= MOST_AXES and prod(shape) <= MOST_BROADCAST:
            repair = SetFields(path, {name: _in_full_shape(node, name, shape) for name in names})
            hint = f"gives it the shape {bracketed(shape)}"
            yield Finding(path, message, hint, field=field, repair=repair)
        else:
            hint = "export it with its full shape, which this file does not determine"
            yield Finding(path, message, hint, field=field)


def _is_one_number(node: Node, name: str) -> bool:
    tensor = node.fields.get(name)
    if tensor is None or node.specs[name].extent is Extent.KERNEL:
        return False
    return tensor.is_numeric and not tensor.ndim


def _in_full_shape(node: Node, name: str, shape: Shape) -> Tensor:
    stored = node.fields[name]
    if node.specs[name].is_setting:
        return setting_tensor(shape, stored)
    # Some exporters store "no bias" as the boolean False.
    like = node.fields["weight"] if name == "bias" and stored.dtype == "bool" else stored
    return filled(stored.read().item(), shape, like.dtype)

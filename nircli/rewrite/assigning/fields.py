"""Set a node's fields: check each name, and choose the shape and dtype of each value."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from math import prod

import numpy as np

from nircli.errors import suggest
from nircli.model.blocks import Shape
from nircli.model.node import Node, is_metadata
from nircli.model.primitives import MOST_AXES, Extent, Family, FieldSpec
from nircli.model.resolve import wanted_shape
from nircli.model.shapes import NodeShapes
from nircli.model.tensor import TEXT, ArrayTensor, Tensor, filled
from nircli.rewrite.assigning.values import Value, in_dtype
from nircli.rewrite.edit import Refusal

_MOST_GROUPS = 16
# A port can declare any shape in a few bytes, and one number must not fill a disk with it.
_MOST_FILLED = 1 << 30


def with_fields(node: Node, values: Mapping[str, Value], place: NodeShapes) -> Node:
    """Return the node with these values. A new field may get its shape from `place`."""
    float_dtype = _float_dtype(node.fields)

    def arrays_first(name: str) -> tuple[bool, bool, bool]:
        """Arrays are set first, since a number takes its shape and dtype from them."""
        return not values[name].has_dtype, _is_number(values[name]), name != "weight"

    for name in sorted(values, key=arrays_first):
        check_field(node, name)
        value, spec = values[name], node.specs.get(name)
        if spec is None:
            tensor = _free_field(name, node.fields.get(name), value)
        elif spec.is_setting:
            tensor = _setting(node, spec, value.tensor)
        else:
            dtype = float_dtype or (None if value.has_dtype else _float_dtype(node.fields))
            tensor = _parameter(node, name, value, place, dtype)
        node = replace(node, fields={**node.fields, name: tensor})
    return node


def _is_number(value: Value) -> bool:
    return not value.tensor.ndim


def check_field(node: Node, name: str) -> None:
    """Refuse a name that is neither a field of the node nor a valid name for metadata."""
    known = [*node.specs, *node.fields]
    if name in known:
        return
    if name == "type":
        raise Refusal("the type is not a field", hint="--type TYPE")
    if name == "metadata" or not is_metadata(name):
        hint = suggest(name, dict.fromkeys(known)) if known else "metadata/NAME"
        raise Refusal(f"{node.type} has no field '{name}'", hint=hint)
    parts = name.split("/")
    if not name.isprintable() or {"", "."} & set(parts) or len(parts) > _MOST_GROUPS:
        raise Refusal(f"'{name}' cannot be a field's name", hint="a name such as metadata/note")
    check_room(node, name)


def check_room(node: Node, name: str) -> None:
    """Refuse a name that would be both a dataset and a group, which HDF5 does not allow."""
    for other in node.fields:
        if name.startswith(f"{other}/"):
            raise Refusal(
                f"{other} is a value, so there can be no {name} inside it",
                hint=f"another name, or move {other} with h5py",
            )
    stored = (*node.fields, *(f"{group}/" for group in node.empty_groups))
    if any(other.startswith(f"{name}/") for other in stored):
        raise Refusal(f"{name} is a group of fields", hint=f"{name}/NAME")


def _float_dtype(fields: Mapping[str, Tensor]) -> str | None:
    """The most common float dtype among these fields."""
    dtypes = [t.dtype for name, t in fields.items() if t.is_float and not is_metadata(name)]
    votes = Counter(dtypes)
    return max(votes, key=lambda dtype: (votes[dtype], dtype), default=None)


def _parameter(
    node: Node, name: str, value: Value, place: NodeShapes, float_dtype: str | None
) -> Tensor:
    old = node.fields.get(name)
    # Some exporters store `False` for a bias that the layer does not have.
    if old is not None and old.is_numeric and (old.dtype, old.shape) != ("bool", ()):
        return _fitted(name, value, old.shape, old.dtype)
    own_dtype = value.tensor.dtype if value.has_dtype and value.tensor.is_numeric else None
    dtype = float_dtype or own_dtype or "float32"
    if _is_number(value) and value.tensor.is_numeric:
        return _fitted(name, value, _new_shape(node, name, place), dtype)
    return in_dtype(name, value.tensor, dtype)


def _fitted(name: str, value: Value, shape: Shape, dtype: str) -> Tensor:
    tensor = in_dtype(name, value.tensor, dtype)
    return filled(tensor.read().item(), shape, dtype) if _is_number(value) else tensor


def _new_shape(node: Node, name: str, place: NodeShapes) -> Shape:
    spec = node.specs[name]
    shape = wanted_shape(node, spec)
    if spec.extent is Extent.EACH_ELEMENT:
        shape = shape or place.input or place.output
    elif spec.extent is Extent.KERNEL and not node.spatial_axes and place.input and place.output:
        shape = (*place.output, place.input[-1])
    if shape is None:
        raise Refusal(
            f"the shape of {name} does not follow from the node's place",
            hint=f"--set {name}=@FILE.npy, or a JSON list",
        )
    if prod(shape) > _MOST_FILLED or len(shape) > MOST_AXES:
        raise Refusal(f"{name} would have the shape {list(shape)}", hint="`nir check` on the model")
    return shape


def _setting(node: Node, spec: FieldSpec, given: Tensor) -> Tensor:
    """Return a setting as upstream reads it: one number for one axis, and a list for several."""
    name = spec.name
    axes = node.spatial_axes
    old = node.fields.get(name)
    if spec.words and node.is_a(Family.WEIGHTS) and given.dtype == TEXT:
        if given.text() in spec.words:
            return ArrayTensor(given.read().item())
        hint = f"{', '.join(spec.words)}, or whole numbers"
        raise Refusal(f"'{given.text()}' is not a {name}", hint=hint)
    is_integer = old is not None and "int" in old.dtype and old.is_numeric
    tensor = in_dtype(name, given, old.dtype if old is not None and is_integer else "int64")
    shape: Shape
    if spec.extent is Extent.LENGTHS and not axes:
        shape = (tensor.size,)
        wanted = "a list of lengths"
        fits = 0 < tensor.size <= MOST_AXES
    else:
        count = 1 if spec.extent is Extent.ONE else axes
        was_scalar = old is not None and is_integer and not old.ndim
        stays_scalar = was_scalar and not tensor.ndim and spec.extent is Extent.EACH_AXIS
        shape = () if count == 1 or stays_scalar else (count,)
        wanted = "one number" if count == 1 else f"one number, or a list of {count}"
        fits = tensor.size in (1, count)
    if tensor.ndim > 1 or not fits:
        raise Refusal(f"{name} cannot be an array of shape {list(tensor.shape)}", hint=wanted)
    numbers = tensor.read().ravel()
    if numbers.min() < spec.least:
        raise Refusal(f"{name} cannot be {numbers.min()}", hint=f"{spec.least} or more")
    return ArrayTensor(np.resize(numbers, shape))


def _free_field(name: str, old: Tensor | None, value: Value) -> Tensor:
    """Make the value of metadata, or of a field that NIR does not define, like its old value."""
    if old is not None and old.is_numeric:
        return _fitted(name, value, old.shape, old.dtype)
    if value.text is None:
        return value.tensor
    # Digits that would change if stored as a number, such as 007 or a long hash, stay text.
    is_label = value.text.isdigit() and value.text != str(value.tensor.read().item())
    is_text = is_label or (old is not None and old.dtype == TEXT)
    return ArrayTensor(value.text) if is_text else value.tensor

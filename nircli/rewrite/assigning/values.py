"""Turn what a user gives into a tensor, and convert it to a dtype without changing its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from nircli import progress
from nircli.model.tensor import TEXT, Array, ArrayTensor, Tensor
from nircli.rewrite.assigning.arrays import ConvertedTensor
from nircli.rewrite.edit import Refusal

Values = Mapping[str, object]


@dataclass(frozen=True)
class TypedNumber:
    """A number from the command line. A text field gets its `text`, so 1.10 stays 1.10."""

    number: bool | int | float
    text: str


@dataclass(frozen=True)
class Value:
    """A new value for a field. `has_dtype` is false for numbers and lists: numpy guessed theirs."""

    tensor: Tensor
    has_dtype: bool
    text: str | None = None


def as_value(field: str, given: object) -> Value:
    if isinstance(given, Tensor):
        if not given.is_numeric and given.dtype != TEXT:
            raise Refusal(f"{field} cannot be set to {given.dtype}", hint="real numbers or text")
        return Value(given, has_dtype=bool(given.ndim))
    if isinstance(given, TypedNumber):
        if np.isinf(float(given.number)) and "inf" not in given.text.lower():
            return Value(ArrayTensor(given.text), has_dtype=False)
        return Value(_tensor(field, given.number), has_dtype=False, text=given.text)
    tensor = _tensor(field, given)
    return Value(tensor, has_dtype=bool(tensor.ndim) and not isinstance(given, list | tuple))


def _tensor(field: str, given: object) -> Tensor:
    """Copy a value into a tensor, so that later changes to the caller's array do not matter."""
    try:
        if isinstance(given, str | list | tuple):
            kinds = {type(item) for item in np.array(given, object).ravel()}
            if kinds and all(issubclass(kind, str) for kind in kinds):
                return _text(field, np.array(given, object))
        array = np.array(float(given) if _is_too_large_for_64_bits(given) else given)
        if array.dtype.kind == "U" and not isinstance(given, list | tuple):
            return _text(field, array)
        if array.dtype.kind in "biuf":
            return ArrayTensor(array)
    except (ValueError, TypeError, OverflowError):
        pass
    raise Refusal(
        f"the value for {field} is not an array",
        hint="a number, text, or a list of one kind whose rows are equally long",
    )


def _is_too_large_for_64_bits(given: object) -> TypeGuard[int]:
    return type(given) is int and not -(2**63) <= given < 2**64


def _text(field: str, texts: Array) -> Tensor:
    if any("\0" in text or text.encode(errors="ignore").decode() != text for text in texts.flat):
        raise Refusal(f"the text for {field} has a NUL, or is not valid Unicode", hint="plain text")
    return ArrayTensor(texts)


def in_dtype(field: str, tensor: Tensor, dtype: str) -> Tensor:
    """Convert a tensor to `dtype`. A float may be rounded, but any other change is refused."""
    if not tensor.is_numeric:
        given = "a list of text" if tensor.ndim else f"'{tensor.text()}'"
        raise Refusal(
            f"{field} holds {dtype} numbers, and {given} is not one",
            hint="a number such as 0.8 or 1e-3, a JSON list, or @FILE.npy",
        )
    if tensor.dtype == dtype:
        return tensor
    with progress.task(f"Checking {field}", tensor.nbytes):
        for block in tensor.blocks():
            if (lost := _lost(block, dtype, is_scalar=not tensor.ndim)).any():
                raise Refusal(
                    f"{field} is {dtype}, which cannot hold {block[lost][0]}", hint=_range(dtype)
                )
    return ConvertedTensor(tensor, dtype)


def _lost(block: Array, dtype: str, is_scalar: bool) -> Array:
    """Mark the values that `dtype` cannot hold."""
    with np.errstate(all="ignore"):
        converted = block.astype(dtype)
    if converted.dtype.kind != "f":
        with np.errstate(all="ignore"):
            changed: Array = (converted.astype(block.dtype) != block) | (converted != block)
        return changed
    overflowed: Array = np.isinf(converted) & np.isfinite(block)
    # One of many trained weights may round to 0, but a single number that the user typed may not.
    return overflowed | ((converted == 0) & (block != 0)) if is_scalar else overflowed


def _range(dtype: str) -> str:
    if dtype == "bool":
        return "true or false"
    if dtype.startswith("float"):
        floats = np.finfo(dtype)
        return f"0, or a magnitude from {floats.smallest_subnormal:.2g} to {floats.max:.2g}"
    return f"whole numbers from {np.iinfo(dtype).min} to {np.iinfo(dtype).max}"

"""Print a tensor with enough digits that rounding never makes two versions look the same."""

from nircli.model.summary import constant_value
from nircli.model.tensor import Tensor
from nircli.render.wording import scalar_text, shape_text, tensor_text

_MOST_LISTED = 4
_MOST_CHARACTERS = 200


def exact_text(tensor: Tensor, position: tuple[int, ...] | None = None) -> str:
    """A constant, or a few values, in full. Otherwise the range, and the value at `position`."""
    form = ""
    if tensor.ndim or tensor.is_numeric:
        form = f"  {tensor.dtype} {shape_text(tensor.shape)}"
    if constant_value(tensor) is not None:
        return _element(tensor, (0,) * tensor.ndim) + form
    if tensor.ndim == 1 and tensor.size <= _MOST_LISTED:
        return f"[{', '.join(_element(tensor, (i,)) for i in range(tensor.size))}]{form}"
    text = tensor_text(tensor) + form
    if position and len(position) == tensor.ndim and all(map(int.__lt__, position, tensor.shape)):
        text += f"  {list(position)} is {_element(tensor, position)}"
    return text


def _element(tensor: Tensor, position: tuple[int, ...]) -> str:
    value = tensor.read(tuple(slice(index, index + 1) for index in position)).flat[0]
    if isinstance(value, str):
        return scalar_text(value, _MOST_CHARACTERS)
    # numpy prints the fewest digits that the dtype needs; adding False turns -0 into 0.
    return str(value + False).removesuffix(".0")

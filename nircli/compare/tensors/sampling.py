"""A part of a tensor that is cheap to read, and the same for equal tensors however stored."""

from nircli.model.tensor import Array, Tensor

SAMPLE_SIZE = 4096


def sample(tensor: Tensor) -> Array:
    """Return all of a small tensor, or a corner of a large one that lies in few chunks."""
    if tensor.size <= SAMPLE_SIZE:
        return tensor.read().ravel()
    sides = list(tensor.shape)
    size = tensor.size
    while size > SAMPLE_SIZE:
        longest = sides.index(max(sides))
        size = size // sides[longest] * (sides[longest] // 2)
        sides[longest] //= 2
    return tensor.read(tuple(slice(0, side) for side in sides)).ravel()

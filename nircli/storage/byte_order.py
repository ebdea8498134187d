"""The byte order in which a file holds a tensor. Reading it always gives native numbers."""

from h5py import h5d

from nircli.model.tensor import Tensor
from nircli.storage.tensors import StoredTensor


def is_big_endian(tensor: Tensor) -> bool:
    """Return whether this is an array in a file, with the most significant byte first."""
    if not isinstance(tensor, StoredTensor) or not tensor.is_numeric or not tensor.ndim:
        return False
    with tensor.source.reading(tensor.place):
        return bool(h5d.open(tensor.source.file.id, tensor.place).dtype.str.startswith(">"))

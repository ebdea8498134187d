"""Bytes and digests that are equal for equal values, however those are stored."""

import hashlib
import json

import numpy as np

from nircli.model.tensor import Array, Tensor


def tensor_digest(tensor: Tensor) -> str:
    """Return the SHA-256 of the values alone, in row-major order."""
    digest = hashlib.sha256()
    for block in tensor.row_major_blocks():
        digest.update(canonical_bytes(block))
    return digest.hexdigest()


def canonical_bytes(values: Array) -> bytes:
    """Return the values little-endian, with one zero and one NaN. Each string is a line of JSON."""
    if values.dtype.kind == "O":
        return "".join(f"{json.dumps(text)}\n" for text in values.ravel().tolist()).encode()
    if values.dtype.kind == "f":
        values = np.where(values == 0, values.dtype.type(0), values)
        values[np.isnan(values)] = np.nan
    return values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()

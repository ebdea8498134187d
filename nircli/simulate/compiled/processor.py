"""The processor that kernels are compiled for, and memory that suits it."""

from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np
from llvmlite import binding

from nircli.model.blocks import Shape
from nircli.model.tensor import Array

_CACHE_LINE = 64


class Processor(NamedTuple):
    """The processor that the kernels are compiled for.

    `name` and `features` are LLVM's. It has `registers` vector registers of `vector_bytes`.
    """

    name: str
    features: str
    vector_bytes: int
    registers: int


@cache
def processor() -> Processor:
    name = binding.get_host_cpu_name()
    if not binding.get_process_triple().startswith("x86_64"):
        return Processor(name, "", 16, 32)
    features = binding.get_host_cpu_features()
    if features.get("avx512bw"):
        return Processor(name, features.flatten(), 64, 32)
    return Processor(name, features.flatten(), 32 if features.get("avx") else 16, 16)


def lanes_of(dtype: str) -> int:
    """Return how many numbers of this dtype fill a vector."""
    return processor().vector_bytes // np.dtype(dtype).itemsize


def aligned_empty(shape: Shape, dtype: str) -> Array:
    """Like `np.empty`, from the start of a cache line: a vector across two lines loads slowly."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def aligned_copy(values: Array | float, shape: Shape, dtype: str) -> Array:
    """Return the values, broadcast to `shape`, in aligned memory."""
    copy = aligned_empty(shape, dtype)
    copy[...] = values
    return copy

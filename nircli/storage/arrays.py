"""`.npy` and `.npz` files, read and written in pieces. Nothing is ever unpickled."""

import mmap
import os
import shutil
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from nircli import ledger
from nircli.errors import NirError
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.tensor import Array, Tensor

MOST_UNPACKED_BYTES = 64 << 30
_KEPT_MAPPED_BYTES = 32 << 20
_SAVE_AGAIN = "`np.save(path, np.asarray(values, 'float32'))`"
_HEADER_ERRORS = (ValueError, TypeError, OverflowError, SyntaxError, TokenError, MemoryError)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


class DiskArray:
    """An array in an open `.npy` file. A large one is mapped afresh for each piece that is read,
    or all of it would stay in memory."""

    def __init__(self, file: IO[bytes], label: str) -> None:
        self.file, self._lock = file, threading.Lock()
        weakref.finalize(self, file.close)
        file.seek(0)
        if (head := file.read(len(npy.MAGIC_PREFIX))) != npy.MAGIC_PREFIX:
            is_zip = head.startswith(b"PK")
            cause = "it is a zip archive (.npz or .pt), not one .npy array"
            raise unreadable(label, cause if is_zip else "it is not a .npy file")
        try:
            file.seek(0)
            is_old = npy.read_magic(file) == (1, 0)
            header = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(file)
            self.shape, self._is_fortran, self.dtype = header
            self._offset, self.ndim = file.tell(), len(self.shape)
            if self.dtype.hasobject:
                raise unreadable(label, "it needs pickle, which can run code and is never used")
            if min(self.shape, default=0) < 0:
                raise ValueError("its shape is negative")
            self.nbytes = prod(self.shape) * self.dtype.itemsize
            if (stored := file.seek(0, os.SEEK_END) - self._offset) < self.nbytes:
                raise ValueError(f"it has {stored:,} of the {self.nbytes:,} bytes that it declares")
            mapped = self._mapped()
        except _HEADER_ERRORS as error:
            raise unreadable(label, f"it is damaged or incomplete: {error}") from None
        self._kept = mapped if self.nbytes <= _KEPT_MAPPED_BYTES else None

    def _mapped(self) -> Array:
        memory = mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)
        order: Any = "F" if self._is_fortran else "C"
        return np.ndarray(self.shape, self.dtype, memory, self._offset, order=order)

    def __getitem__(self, key: Any) -> Array:
        return np.asarray((self._mapped() if self._kept is None else self._kept)[key])

    def __setitem__(self, key: tuple[slice, slice], values: Array) -> None:
        """Write a range of the first two axes. A full disk is then an error, not a crash."""
        item_bytes = prod(self.shape[2:]) * self.dtype.itemsize
        values = np.ascontiguousarray(values, self.dtype)
        with self._lock:
            for row, part in enumerate(values, key[0].start):
                self.file.seek(self._offset + (row * self.shape[1] + key[1].start) * item_bytes)
                self.file.write(part.data)
            self.file.flush()

    def copy_to(self, target: IO[bytes]) -> None:
        self.file.seek(0)
        shutil.copyfileobj(self.file, target, 1 << 20)


def unreadable(label: object, cause: str, hint: str = _SAVE_AGAIN) -> NirError:
    return NirError(f"cannot read {label}", cause, hint=hint)


def opened_file(path: Path) -> IO[bytes]:
    if not path.is_file():
        cause = "it is not a regular file" if path.exists() else "there is no such file"
        raise unreadable(path, cause, "check the path")
    ledger.note_input(path)
    try:
        return path.open("rb")
    except OSError as error:
        raise unreadable(path, error.strerror or str(error), "check its mode") from None


def read_npy(path: Path) -> DiskArray:
    return DiskArray(opened_file(path), str(path))


def scratch_array(shape: Shape, dtype: str) -> DiskArray:
    """Return an array of zeros in a temporary file."""
    refuse_to_unpack(prod(shape) * np.dtype(dtype).itemsize, f"an array of {bracketed(shape)}")
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the array closes it
    descr = npy.dtype_to_descr(np.dtype(dtype))
    npy.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})
    file.truncate(file.tell() + prod(shape) * np.dtype(dtype).itemsize)
    return DiskArray(file, "a temporary file")


def refuse_to_unpack(nbytes: int, what: str) -> None:
    folder = tempfile.gettempdir()
    if nbytes > (room := min(MOST_UNPACKED_BYTES, shutil.disk_usage(folder).free)):
        raise NirError(
            f"{what} takes {nbytes / 2**30:,.1f} GiB",
            f"there is room for {room / 2**30:,.1f} GiB in {folder}",
            hint="fewer samples; a plain .npy is read where it lies, whatever its size",
        )


def read_npz(path: Path, wanted: Callable[[list[str]], Mapping[str, str]]) -> dict[str, DiskArray]:
    """Unpack to temporary files. `wanted` picks arrays by name, each under a key of its own."""
    try:
        with opened_file(path) as file, zipfile.ZipFile(file) as archive:
            members = {
                m.filename[:-4]: m for m in archive.infolist() if m.filename.endswith(".npy")
            }
            if not members:
                raise unreadable(path, "it is a zip archive with no arrays, as `torch.save` writes")
            chosen = {key: members[name] for key, name in wanted(list(members)).items()}
            refuse_to_unpack(sum(m.file_size for m in chosen.values()), f"unpacked, {path}")
            return {key: _unpacked(archive, member, path) for key, member in chosen.items()}
    except (*_ZIP_ERRORS, ValueError, OSError) as error:
        raise unreadable(path, f"it is damaged or incomplete: {error}") from None


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> DiskArray:
    with ExitStack() as stack, archive.open(member) as packed:
        file = stack.enter_context(tempfile.TemporaryFile())
        shutil.copyfileobj(packed, file, 1 << 20)
        file.flush()
        stack.pop_all()
    return DiskArray(file, f"{member.filename} in {path}")


def write_npz(target: IO[bytes], arrays: Mapping[str, DiskArray]) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                array.copy_to(member)


def write_tensor(target: IO[bytes], tensor: Tensor) -> None:
    """Write a `.npy` file, a block at a time. Text is stored as such, and needs no pickle."""
    if not tensor.is_numeric:
        np.save(target, tensor.read().astype(str))
        return
    descr = npy.dtype_to_descr(np.dtype(tensor.dtype))
    npy.write_array_header_1_0(
        target, {"descr": descr, "fortran_order": False, "shape": tensor.shape}
    )
    for block in tensor.row_major_blocks():
        target.write(block.tobytes())

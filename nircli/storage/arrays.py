"""`.npy` and `.npz` files, read and written in pieces. Nothing is ever unpickled."""

import mmap
import os
import shutil
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from nircli import ledger, progress
from nircli.errors import NirError
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.tensor import Array, Tensor
from nircli.storage.temporary import close_quietly, require_room, writing_temporary

_KEPT_MAPPED_BYTES = 32 << 20
_COPY_BYTES = 1 << 20
_SAVE_AGAIN = "`np.save(path, np.asarray(values, 'float32'))`"
_HEADER_ERRORS = (ValueError, TypeError, OverflowError, SyntaxError, TokenError, MemoryError)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


class Header(NamedTuple):
    shape: Shape
    is_fortran: bool
    dtype: np.dtype[Any]


def _read_header(file: IO[bytes]) -> Header:
    is_old = npy.read_magic(file) == (1, 0)
    header = Header(*(npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(file))
    if min(header.shape, default=0) < 0:
        raise ValueError("its shape is negative")
    return header


class DiskArray:
    """An array in an open `.npy` file.

    A large one is mapped again for each piece that is read, or all of it would stay in memory.
    """

    def __init__(self, file: IO[bytes], label: str) -> None:
        self.file, self._lock = file, threading.Lock()
        weakref.finalize(self, close_quietly, file)
        file.seek(0)
        if (head := file.read(len(npy.MAGIC_PREFIX))) != npy.MAGIC_PREFIX:
            is_zip = head.startswith(b"PK")
            cause = "it is a zip archive (.npz or .pt), not one .npy array"
            raise unreadable(label, cause if is_zip else "it is not a .npy file")
        try:
            file.seek(0)
            self.shape, self._is_fortran, self.dtype = _read_header(file)
            self._offset, self.ndim = file.tell(), len(self.shape)
            if self.dtype.hasobject:
                raise unreadable(label, "it needs pickle, which can run code and is never used")
            self.nbytes = prod(self.shape) * self.dtype.itemsize
            if (stored := file.seek(0, os.SEEK_END) - self._offset) < self.nbytes:
                raise ValueError(f"it has {stored:,} of the {self.nbytes:,} bytes that it declares")
            mapped = self._mapped()
        except _HEADER_ERRORS as error:
            raise damaged(label, error) from None
        self._kept = mapped if self.nbytes <= _KEPT_MAPPED_BYTES else None

    def _mapped(self) -> Array:
        memory = mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)
        order: Any = "F" if self._is_fortran else "C"
        return np.ndarray(self.shape, self.dtype, memory, self._offset, order=order)

    def __getitem__(self, key: Any) -> Array:
        return np.asarray((self._mapped() if self._kept is None else self._kept)[key])

    def __setitem__(self, key: tuple[slice, slice], values: Array) -> None:
        """Write a range of the first two axes. It is not mapped, or a full disk would crash."""
        rows, columns = key
        item_bytes = prod(self.shape[2:]) * self.dtype.itemsize
        values = np.ascontiguousarray(values, self.dtype)
        if values.shape[1] == self.shape[1]:
            values = values.reshape(1, -1)  # Whole rows follow each other, so one write does.
        with self._lock, writing_temporary(f"an array of {bracketed(self.shape)}"):
            for row, part in enumerate(values, rows.start):
                self.file.seek(self._offset + (row * self.shape[1] + columns.start) * item_bytes)
                self.file.write(part.data)
            self.file.flush()

    def copy_to(self, target: IO[bytes]) -> None:
        self.file.seek(0)
        shutil.copyfileobj(self.file, target, _COPY_BYTES)


def unreadable(label: object, cause: str, hint: str = _SAVE_AGAIN) -> NirError:
    return NirError(f"cannot read {label}", cause, hint=hint)


def damaged(label: object, reason: object) -> NirError:
    return unreadable(label, f"it is damaged or incomplete: {reason}", "save or download it again")


def opened_file(path: Path) -> IO[bytes]:
    try:
        if not path.is_file():
            cause = "it is not a regular file" if path.exists() else "there is no such file"
            raise unreadable(path, cause, "check the path")
        ledger.note_input(path)
        return path.open("rb")
    except OSError as error:
        raise unreadable(path, error.strerror or str(error), "check its path and mode") from None


def read_npy(path: Path) -> DiskArray:
    return DiskArray(opened_file(path), str(path))


def scratch_array(shape: Shape, dtype: str) -> DiskArray:
    """Return an array of zeros in a temporary file."""
    nbytes, what = prod(shape) * np.dtype(dtype).itemsize, f"an array of {bracketed(shape)}"
    require_room(nbytes, what)
    descr = npy.dtype_to_descr(np.dtype(dtype))
    with _new_temporary(what) as file, writing_temporary(what):
        npy.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})
        file.truncate(file.tell() + nbytes)
    return DiskArray(file, "a temporary file")


@contextmanager
def _new_temporary(what: str) -> Iterator[IO[bytes]]:
    """Give a temporary file, which stays open unless the block fails."""
    with writing_temporary(what):
        file = tempfile.TemporaryFile()  # noqa: SIM115 - its DiskArray closes it
    try:
        yield file
    except BaseException:
        close_quietly(file)
        raise


class Archive:
    """An open zip file, such as a `.npz`."""

    def __init__(self, file: IO[bytes], label: str) -> None:
        self._label = label
        with self._reading():
            self._zip = zipfile.ZipFile(file)
        self.members = self._zip.namelist()

    def headers(self) -> dict[str, Header]:
        """Return the shape and dtype of each array by its name, without unpacking any."""
        headers = {}
        for member in self.members:
            if member.endswith(".npy") and not member.startswith("__MACOSX/"):
                with self._reading(), self._zip.open(member) as packed:
                    headers[member.removesuffix(".npy")] = _read_header(packed)
        return headers

    def unpacked(self, name: str) -> DiskArray:
        """Return an array, by way of a temporary file."""
        member, what = self._zip.getinfo(f"{name}.npy"), f"{name} in {self._label}"
        require_room(member.file_size, f"{what}, once unpacked,")
        with (
            progress.task(f"Reading {self._label}", member.file_size),
            _new_temporary(what) as file,
            self._reading(),
            self._zip.open(member) as packed,
        ):
            while piece := packed.read(_COPY_BYTES):
                with writing_temporary(f"{what}, once unpacked"):
                    file.write(piece)
                    file.flush()
                progress.advance(len(piece))
        return DiskArray(file, what)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (*_ZIP_ERRORS, *_HEADER_ERRORS, OSError) as error:
            raise damaged(self._label, error) from None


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

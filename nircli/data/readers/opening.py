"""Finding out which form some data has, and opening it with that form's reader."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from nircli.data.contents import Contents, Item, Kind
from nircli.data.naming import split_name
from nircli.data.readers import folders, hdf5, memory, nmnist, numpy_files, tables, torch_files
from nircli.data.readers.tonic_events import one_sample
from nircli.storage.arrays import Archive, opened_file, unreadable
from nircli.storage.data_files import DataFile, is_hdf5

_SAVE_IT = "load it in Python, and save it with `np.save`"
# The first bytes of files that people may try, with what they are and what to do.
_NOT_READ = {
    b"version https://git-lfs": ("it is a Git LFS pointer, not the data", "`git lfs pull`"),
    b"\x1f\x8b": ("it is compressed with gzip", "`gunzip` it first"),
    b"\x80": ("it is a pickle, which can run code and is never loaded", _SAVE_IT),
    b"MATLAB": ("it is a MATLAB file of the old kind", "`save -v7.3`, which writes HDF5"),
    b"#!AER-DAT": ("it is an AEDAT file", "read it with Tonic, and save it with `np.save`"),
}


class Opened(NamedTuple):
    """A file or an object of data that is open for reading.

    `name` is the one in `FILE:NAME`. `label` is the whole, as the user wrote it.
    """

    contents: Contents
    name: str | None
    label: str


@contextmanager
def opened(given: object, role: str) -> Iterator[Opened]:
    """Open a path or an object. `role` is what to call an object. Load items inside the block."""
    if not isinstance(given, str | os.PathLike):
        yield Opened(memory.read_object(given, role), None, role)
        return
    file, name = split_name(given)
    if not file:
        raise unreadable(role, "its path is empty", "the name of a file")
    with ExitStack() as stack:
        yield Opened(_read_path(Path(file), stack), name, os.fspath(given))


def _read_path(path: Path, stack: ExitStack) -> Contents:
    if os.path.isdir(path):  # noqa: PTH112 - pathlib raises on a name that is too long
        return folders.read_folder(path)
    file = stack.enter_context(opened_file(path))
    head, suffix = file.read(32), path.suffix.lower()
    if head.startswith(b"\x93NUMPY"):
        return numpy_files.read_array(path)
    if head.startswith(b"PK\x03\x04") or head.startswith(b"PK\x05\x06"):
        archive = Archive(file, str(path))
        if any(member.endswith("/data.pkl") for member in archive.members):
            return torch_files.read_torch(path)
        return numpy_files.read_archive(archive, str(path))
    if is_hdf5(path):
        return hdf5.read_hdf5(stack.enter_context(closing(DataFile(path))))
    if suffix == ".bin":
        return _read_bin(path)
    if not head:
        raise unreadable(path, "the file is empty", "save or download it again")
    if head.startswith(torch_files.OLD_FORMAT):
        return torch_files.read_torch(path)
    for start, (cause, hint) in _NOT_READ.items():
        if head.startswith(start):
            raise unreadable(path, cause, hint)
    if suffix in (".npy", ".npz", ".h5", ".hdf5", ".pt", ".pth"):
        cause = f"it is not a {suffix} file, or its start is damaged"
        raise unreadable(path, cause, "save or download it again")
    return tables.read_table(path)


def _read_bin(path: Path) -> Contents:
    events, label = nmnist.read_events(path), str(path)
    item = Item(Kind.SAMPLES, (), lambda: one_sample(events.shape, lambda: events, label))
    return Contents(label, item, noun="sample")

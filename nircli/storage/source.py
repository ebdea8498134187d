"""An open `.nir` file, and the errors that say why one cannot be read."""

import os
import stat
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import h5py

from nircli import ledger, watchdog
from nircli.errors import NirError, near_names
from nircli.model.names import path_text

_Kept = TypeVar("_Kept")
_MOST_RECENT = 4
_METADATA_CACHE_BYTES = 2 << 20
_CACHE_BYTES_FOR_A_LINK = 32
_MOST_CACHE_BYTES = 64 << 20
_EXPORT_AGAIN = "export the model again, or restore the file from version control"
# h5py turns libhdf5's complaints into whichever of these seems nearest.
HDF5_ERRORS = (OSError, RuntimeError, ValueError, KeyError, TypeError, OverflowError, MemoryError)


class Source:
    """Owns the HDF5 handle that a graph's tensors read through."""

    def __init__(self, path: Path, label: str) -> None:
        self.label = label
        self._lock = threading.RLock()
        self._recent: dict[Hashable, Any] = {}
        self._path = path.absolute()
        status = self._status(path)
        self.size = status.st_size
        self.identity = ledger.identity(status)
        ledger.note_model(path, self.identity)
        self._connect(path)
        _SOURCES.add(self)

    def _connect(self, path: Path) -> None:
        try:
            with watchdog.watching(self.label):
                self.file = _open(path)
                self.descriptor: int = self.file.id.get_vfd_handle()
        except HDF5_ERRORS as error:
            raise self._diagnosis(path, error) from None
        if sys.platform == "win32":
            # A read moves the position there, and libhdf5 expects to find its own unchanged.
            self.descriptor = os.open(path, os.O_RDONLY | os.O_BINARY)
            self._close_descriptor = weakref.finalize(self, os.close, self.descriptor)
        self.closed = False

    def close(self) -> None:
        self.closed = True
        self._recent.clear()
        with watchdog.watching(self.label):
            self.file.close()
        if sys.platform == "win32":
            self._close_descriptor()

    @contextmanager
    def reopened(self) -> Iterator[None]:
        """Open the file again for a while, if it was closed and is still the same file."""
        if not self.closed:
            yield
            return
        if ledger.identity(self._status(self._path)) != self.identity:
            raise self.refusal("it has changed since it was read", hint="read it again")
        self._connect(self._path)
        try:
            yield
        finally:
            self.close()

    def switch_to(self, copy: Path) -> None:
        """Close the file, and read from an exact copy of it from now on."""
        self.close()
        self._connect(copy)

    def make_room(self, links: int) -> None:
        """Grow libhdf5's cache to hold a group's names, or it reads them again at each look-up."""
        cache = self.file.id.get_mdc_config()
        size = min(_METADATA_CACHE_BYTES + _CACHE_BYTES_FOR_A_LINK * links, _MOST_CACHE_BYTES)
        if size > cache.max_size:
            cache.set_initial_size = True
            cache.initial_size = cache.min_size = cache.max_size = size
            self.file.id.set_mdc_config(cache)

    def recent(self, key: Hashable, make: Callable[[], _Kept]) -> _Kept:
        """Cache an open dataset or a chunk index. They are large, so only a few are kept."""
        with self._lock:
            kept: _Kept = self._recent.pop(key) if key in self._recent else make()
            self._recent[key] = kept
            if len(self._recent) > _MOST_RECENT:
                del self._recent[next(iter(self._recent))]
            return kept

    def refusal(self, *cause: str, hint: str | None = _EXPORT_AGAIN) -> NirError:
        return NirError(f"cannot read {self.label}", *cause, hint=hint)

    def unreasonable(self, cause: str) -> NirError:
        return self.refusal(cause, hint="a file that `nir.write` saved; none looks like this")

    def outside(self, place: bytes, what: str) -> NirError:
        cause = f"{decode(place)} is {what}, and nothing outside the file is ever read"
        return self.refusal(cause, hint="store the data in the file itself")

    def damage(self, place: bytes, error: BaseException) -> NirError:
        if (number := self._missing_filter(place)) is not None:
            return self.refusal(
                f"{decode(place)} is stored through HDF5 filter {number}, which is not installed",
                hint="`h5repack -f GZIP=4` where it is, or its plugin in HDF5_PLUGIN_PATH",
            )
        return self.refusal(f"it is damaged at {path_text(decode(place))}", f"HDF5 says: {error}")

    def _missing_filter(self, place: bytes) -> int | None:
        with suppress(*HDF5_ERRORS), watchdog.watching(self.label):
            creation = h5py.h5d.open(self.file.id, place).get_create_plist()
            numbers = (creation.get_filter(each)[0] for each in range(creation.get_nfilters()))
            return next((int(each) for each in numbers if not h5py.h5z.filter_avail(each)), None)
        return None

    @contextmanager
    def reading(self, place: bytes, nbytes: int = 0) -> Iterator[None]:
        """Watch the calls into libhdf5 in the block, and explain their failures."""
        if self.closed:
            raise self.refusal("it has been closed", hint="use the graph inside its `with` block")
        try:
            with watchdog.watching(self.label, nbytes):
                yield
        except HDF5_ERRORS as error:
            raise self.damage(place, error) from None

    def _status(self, path: Path) -> os.stat_result:
        try:
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                path.open("rb").close()
                return status
        except FileNotFoundError:
            raise self.refusal("there is no such file", hint=_other_spelling(path)) from None
        except OSError as error:
            raise self.refusal(str(error.strerror), hint="check its path and mode") from None
        what = "a directory" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise self.refusal(f"it is {what}", hint="the path of a .nir file")

    def _diagnosis(self, path: Path, error: BaseException) -> NirError:
        if "unable to lock file" in str(error) or "already open for write" in str(error):
            return self.refusal(
                "another process has it open for writing, or stopped without closing it",
                hint="again after that process closes it; if it has ended, `h5clear -s`",
            )
        with path.open("rb") as file:
            head = file.read(64)
        if not head:
            return self.refusal("the file is empty, so the export is incomplete")
        if head.startswith(b"version https://git-lfs"):
            return self.refusal("it is a Git LFS pointer, not the model", hint="`git lfs pull`")
        if head.startswith(b"PK\x03\x04"):
            return self.refusal(
                "it is not HDF5 but a zip archive, as `torch.save` writes",
                hint="export the model to NIR, and save it with `nir.write`",
            )
        if "truncated file" in str(error) or (self.size < 96 and b"\x89HDF".startswith(head[:4])):
            return self.refusal(f"it is incomplete: cut short after {self.size:,} bytes")
        if "signature not found" in str(error):
            return self.refusal("it is not HDF5", hint="a file that `nir.write` saved")
        return self.refusal("it is damaged or incomplete", f"HDF5 says: {error}")


_SOURCES = weakref.WeakSet[Source]()


def readers_of(path: Path) -> list[Source]:
    """Return the sources that have this file open."""
    if not path.exists():
        return []
    status = path.stat()
    still_open = [source for source in _SOURCES if not source.closed]
    return [each for each in still_open if os.path.samestat(os.fstat(each.descriptor), status)]


def holds_model(path: Path) -> bool:
    """Return whether a file is a model, or may once have been one."""
    if not path.is_file() or not path.stat().st_size:
        return False
    if path.suffix.lower() == ".nir":
        return True
    try:
        with watchdog.watching(str(path)):
            if not h5py.is_hdf5(path):
                return False
            with _open(path) as file:
                return bool(file.id.links.exists(b"node"))
    except HDF5_ERRORS:
        return True


def _other_spelling(path: Path) -> str:
    if path.name.startswith("HEAD"):
        return f"{path}:FILE, for a file in git"
    near = near_names(path.name, (sibling.name for sibling in path.parent.glob("*.nir")))
    return " or ".join(str(path.parent / name) for name in near) or "check the path"


def _open(path: Path) -> h5py.File:
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    # The plain driver, whatever HDF5_DRIVER says: chunks are read through its descriptor.
    access.set_fapl_sec2()
    # The default cache grows to hundreds of MB on a file with many small datasets.
    cache = access.get_mdc_config()
    cache.set_initial_size = True
    cache.initial_size = cache.min_size = cache.max_size = _METADATA_CACHE_BYTES
    access.set_mdc_config(cache)
    # Copying a dataset that has chunks in the cache corrupts libhdf5's heap (seen in 2.0.0).
    # Blocks are cut along chunks, so that cache would save nothing.
    access.set_cache(0, 0, 0, 1.0)
    return h5py.File(h5py.h5f.open(os.fsencode(path), h5py.h5f.ACC_RDONLY, access))


def decode(name: bytes) -> str:
    """Return a name as text. `encode` gives the same bytes back, even if they are not UTF-8."""
    return name.decode("utf-8", "surrogateescape")


def encode(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")

"""Files of `torch.save`. They are pickles, so only torch's `weights_only` loader opens them."""

import pickle
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from nircli.data.contents import Contents
from nircli.data.readers import memory
from nircli.model.names import join
from nircli.storage.arrays import damaged, unreadable

# How a file starts that torch saved before 1.6, or without its zip format.
OLD_FORMAT = b"\x80\x02\x8a\x0a"
_MOST_DEPTH = 4


def read_torch(path: Path) -> Contents:
    """List a tensor, the tensors in dicts and tuples, or a list of (x, label)."""
    stored, label = _loaded(path), str(path)
    if isinstance(stored, list | tuple) and memory.is_list_of_samples(stored):
        return memory.read_object(stored, label)
    if tensors := dict(_named_tensors(stored, "", 0)):
        return memory.read_object(tensors.get("", tensors), label)
    raise unreadable(path, "it holds no tensors", "`torch.save(x, path)`, with a tensor")


def _loaded(path: Path) -> Any:
    try:
        import torch
    except ImportError:
        line = f"np.save({str(path.with_suffix('.npy'))!r}, torch.load({str(path)!r}).numpy())"
        cause = "it is a file of `torch.save`, and torch is not installed here"
        raise unreadable(path, cause, f"where torch is installed, `{line}`") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        cause = "it holds more than tensors, or is damaged; loading other objects can run code"
        raise unreadable(
            path, cause, 'tensors alone: `torch.save({"x": x, "y": y}, path)`'
        ) from None
    except Exception as error:  # torch raises errors of many types on a damaged file
        raise damaged(path, str(error).partition("\n")[0]) from None


def _named_tensors(stored: Any, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Yield each tensor with its path. In a tuple or a list, its name is its number."""
    is_list = isinstance(stored, list | tuple)
    if memory.is_tensor(stored) or (is_list and stored and isinstance(stored[0], int | float)):
        yield name, stored
    elif depth < _MOST_DEPTH and (is_list or isinstance(stored, Mapping)):
        for key, member in enumerate(stored) if is_list else stored.items():
            yield from _named_tensors(member, join(name, str(key)), depth + 1)

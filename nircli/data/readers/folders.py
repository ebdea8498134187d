"""A folder of class folders, with a file for each sample."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nircli.data.contents import Contents, Dataset, Item, Kind, Pair
from nircli.data.readers import nmnist
from nircli.data.samples import unusable
from nircli.errors import listing
from nircli.storage.arrays import read_npy, unreadable

_SUFFIXES = (".npy", ".bin")
_LAYOUT = "a folder for each class, with a .npy or .bin file for each sample"


def read_folder(folder: Path) -> Contents:
    """List the samples, by class and then by name. With no class folders, none has a label."""
    names, loose = _listed(folder)
    files = {name: _samples_of_class(folder / name) for name in names}
    labels, notes = None, []
    if any(files.values()):
        numbers = _class_numbers(folder, files)
        names = list(numbers)
        order = sorted(names, key=numbers.__getitem__)
        paths = [folder / name / file for name in order for file in files[name]]
        labels = np.array([numbers[name] for name in order for _ in files[name]])
        if not all(map(_is_number, names)):
            classes = listing((f"{name} is {numbers[name]}" for name in order), most=4)
            notes.append(f"{len(names):,} classes, in sorted order: {classes}")
        if loose:
            notes.append(f"left out {listing(loose, most=3)}, which is in no class folder")
    elif loose:
        paths = [folder / file for file in loose]
    else:
        raise unusable(folder, "it holds no .npy or .bin samples", hint=_LAYOUT)
    item = Item(Kind.SAMPLES, (), lambda: Dataset(len(paths), _pairs(paths)), tuple(notes))
    return Contents(str(folder), item, labels=lambda: labels, noun="folder")


def _listed(folder: Path) -> tuple[list[str], list[str]]:
    """Return the sorted names of the folders, and of the samples. Hidden ones are left out."""
    try:
        with os.scandir(folder) as found:
            entries = [each for each in found if not each.name.startswith((".", "__"))]
            folders = [each.name for each in entries if each.is_dir()]
    except OSError as error:
        raise unreadable(folder, error.strerror or str(error), "check its mode") from None
    files = {each.name for each in entries if each.name.lower().endswith(_SUFFIXES)}
    return sorted(folders), sorted(files.difference(folders))


def _samples_of_class(folder: Path) -> list[str]:
    inner, files = _listed(folder)
    if inner:
        cause = f"{folder.name} is not a class: it holds the folders {listing(inner, most=4)}"
        raise unusable(folder.parent, cause, hint=f"{folder}, or another folder of class folders")
    return files


def _is_number(name: str) -> bool:
    return name.isascii() and name.isdigit() and len(name) < 10


def _class_numbers(folder: Path, files: dict[str, list[str]]) -> dict[str, int]:
    used = [name for name, samples in files.items() if samples]
    if all(map(_is_number, used)):
        return {name: int(name) for name in used}
    if empty := [name for name in files if name not in used]:
        cause = f"{empty[0]} holds no samples, so it is not clear whether it counts as a class"
        raise unusable(folder, cause, hint="moving it away, or numbers as the classes' names")
    return {name: number for number, name in enumerate(used)}


def _pairs(paths: list[Path]) -> Iterator[Pair]:
    for path in paths:
        is_nmnist = path.suffix.lower() == ".bin"
        yield Pair(nmnist.read_events(path) if is_nmnist else read_npy(path)[...], None, str(path))

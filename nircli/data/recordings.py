"""From what `--expect` holds to a recording of one signal."""

from dataclasses import replace
from math import prod

from nircli.data import dense
from nircli.data.binning import exact_seconds
from nircli.data.choosing import find, named, the_one_that_fits
from nircli.data.contents import Contents, Dataset, Events, Grid, Item, Kind, Target
from nircli.data.datasets import dataset_samples
from nircli.data.dense import BATCH_FIRST, TIME_FIRST, Axes
from nircli.data.events import Framing, binned
from nircli.data.inputs import wrong_columns
from nircli.data.options import DataOptions
from nircli.data.samples import Samples, unusable
from nircli.errors import NirError
from nircli.model.blocks import Shape
from nircli.model.names import bracketed


def recording_item(
    contents: Contents, name: str | None, target: Target, fed: Samples, options: DataOptions
) -> Item:
    """Return the item that was named, or the one under the signal's name, or the one that fits."""

    def fits(item: Item) -> bool:
        if item.kind is Kind.GRID:
            return item.shape == (fed.samples, fed.steps, prod(target.shape))
        if item.kind in (Kind.ARRAY, Kind.TABLE):
            return _axes(item.shape, target.shape, fed, options) is not None
        return item.kind is Kind.SAMPLES

    if name is not None:
        return named(contents, name)
    # A node named 1 does not mean the second column of a table.
    if contents.whole is None and (item := find(contents, target.path)):
        return item
    needs = f"{target.path}, which gives {bracketed((fed.steps, fed.samples, *target.shape))}"
    return the_one_that_fits(contents, [fits], f"the recording of {target.path}", needs)


def read_recording(
    item: Item, label: str, target: Target, fed: Samples, options: DataOptions
) -> Samples:
    """Read a recording, which must have the steps and samples of `fed`."""
    if item.kind is Kind.TABLE and item.shape[1] != prod(target.shape):
        raise wrong_columns(item, label, target)
    data = item.load()
    width = fed.bin or (exact_seconds(fed.dt) if fed.dt else None)
    framing = Framing(width, fed.steps, may_crop=False)
    if options.steps is not None and fed.label is not None:
        framing = framing._replace(may_crop=True)
    if isinstance(data, Events):
        found = binned(data, label, target, framing)
    elif isinstance(data, Dataset):
        found = dataset_samples(data, label, target, replace(options, hold=None), framing)
    elif isinstance(data, Grid):
        found = dense.grid_samples(data, label, target)
    elif axes := _axes(data.shape, target.shape, fed, options):
        found = dense.array_samples(data, label, target, axes)
    else:
        raise _wrong_size(f"its shape is {bracketed(data.shape)}", label, target, fed)
    if (found.steps, found.samples) != (fed.steps, fed.samples):
        size = f"it has {found.steps:,} steps of {found.samples:,} samples"
        raise _wrong_size(size, label, target, fed)
    return found.noting(*item.notes)


def _axes(found: Shape, shape: Shape, fed: Samples, options: DataOptions) -> Axes | None:
    """Return the axes of a recording. Only with as many samples as steps do the flags decide."""
    orders = [BATCH_FIRST, TIME_FIRST] if options.batch_first else [TIME_FIRST, BATCH_FIRST]
    if fed.samples == 1:
        orders.append(("steps",))
    lengths = {"steps": fed.steps, "samples": fed.samples}
    # Neurons may be flattened, and a lone one needs no axis.
    forms = [shape, (prod(shape),), ()] if prod(shape) == 1 else [shape, (prod(shape),)]
    for form in forms:
        for axes in orders:
            if found == (*(lengths[axis] for axis in axes), *form):
                return axes
    return None


def _wrong_size(size: str, label: str, target: Target, fed: Samples) -> NirError:
    cause = f"{size}, but {target.path} gives {bracketed((fed.steps, fed.samples, *target.shape))}"
    return unusable(label, cause, hint="a recording of steps × samples × that node's shape")

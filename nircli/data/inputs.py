"""From what `--input` holds to the samples for each Input."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from nircli.data import dense
from nircli.data.choosing import named, the_one_that_fits
from nircli.data.contents import Contents, Dataset, Events, Grid, Item, Kind, Target
from nircli.data.datasets import dataset_samples
from nircli.data.dense import BATCH_FIRST, TIME_FIRST, Axes
from nircli.data.events import Framing, binned
from nircli.data.options import DataOptions
from nircli.data.samples import Samples, unusable
from nircli.errors import NirError, listing
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.tensor import Array
from nircli.storage.arrays import DiskArray


class Undecided(NamedTuple):
    """An array whose axes are taken as time first so far. The labels may show otherwise."""

    array: Array | DiskArray
    axes: Axes
    label: str
    target: Target

    def samples(self, options: DataOptions, is_batch_first: bool) -> Samples:
        axes = BATCH_FIRST if is_batch_first and self.axes == TIME_FIRST else self.axes
        found = dense.array_samples(self.array, self.label, self.target, axes, options.hold)
        return dense.framed(found, self.target, options.steps, options.clip)


def items_by_input(
    contents: Contents, name: str | None, shapes: Mapping[str, Shape], options: DataOptions
) -> dict[str, Item]:
    """Return each Input's item. With several Inputs, they go by name."""
    if len(shapes) == 1:
        ((path, shape),) = shapes.items()
        if name is not None:
            return {path: named(contents, name)}
        return {path: _for_one_input(contents, Target(path, shape), options)}
    # The name is then that of a group.
    prefix = f"{name}/" if name else ""
    items = {path: contents.items.get(prefix + path) for path in shapes}
    if missing := [prefix + path for path, item in items.items() if item is None]:
        has = f"it has {listing(contents.items)}" if contents.items else "it has no names"
        cause = f"the model needs an array named {listing(missing)}, but {has}"
        hint = "`np.savez`, with an array for each Input by its name"
        raise unusable(contents.label, cause, hint=hint)
    return {path: item for path, item in items.items() if item}


def _for_one_input(contents: Contents, target: Target, options: DataOptions) -> Item:
    def fits(item: Item) -> bool:
        if item.kind is Kind.ARRAY:
            return dense.leading_axes(item.shape, target.shape, bool(options.hold)) is not None
        if item.kind in (Kind.TABLE, Kind.GRID):
            return item.shape[-1] == prod(target.shape)
        return item.kind is Kind.SAMPLES

    def fits_as_trace(item: Item) -> bool:
        return item.kind is Kind.ARRAY and dense.is_trace(item.shape, target.shape)

    item = contents.items.get(target.path)
    if item and (contents.whole is None or fits(item)):
        return item
    needs = f"{target.path}, which needs {' × '.join(_wanted_axes(options))}"
    needs += f" × {bracketed(target.shape)}"
    return the_one_that_fits(contents, [fits, fits_as_trace], "the input", needs)


def read_item(
    item: Item, label: str, target: Target, options: DataOptions, framing: Framing
) -> Samples | Undecided:
    """Read the data for one Input."""
    if item.kind is Kind.TABLE and item.shape[1] != prod(target.shape):
        raise wrong_columns(item, label, target)
    data = item.load()
    if isinstance(data, Dataset):
        return dataset_samples(data, label, target, options, framing)
    if isinstance(data, Events | Grid):
        if options.hold:
            raise unusable(label, "a recording has its own steps", hint="leaving out --hold")
        if isinstance(data, Events):
            return binned(data, label, target, framing)
        found = dense.grid_samples(data, label, target)
        return dense.framed(found, target, options.steps, options.clip)
    axes = dense.leading_axes(data.shape, target.shape, bool(options.hold))
    if item.kind is Kind.TABLE or (axes is None and dense.is_trace(data.shape, target.shape)):
        axes = ("samples",) if options.hold else ("steps",)
    if axes is None:
        raise dense.wrong_shape(data.shape, label, target, _wanted_axes(options))
    return Undecided(data, axes, label, target)


def wrong_columns(table: Item, label: str, target: Target) -> NirError:
    (rows, columns), size = table.shape, prod(target.shape)
    hint = "a row for each step, and a column for each value"
    if rows == size and not table.notes:
        hint = f"the table turned over: {hint}"
    elif columns > size:
        hint = f"{label}:{columns - size}-{columns - 1}, or another range of columns from 0"
        if columns == 2 * size:
            hint += "; or points, if it has decimal commas"
    cause = f"it has {columns:,} column{'s' if columns != 1 else ''} of numbers"
    cause += f", but {target.path} has {size:,} value{'s' if size != 1 else ''}"
    return unusable(label, cause, *table.notes, hint=hint)


def _wanted_axes(options: DataOptions) -> Axes:
    if options.hold:
        return ("samples",)
    return BATCH_FIRST if options.batch_first else TIME_FIRST

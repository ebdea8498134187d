"""The right answer for each sample."""

import numpy as np

from nircli.data.options import DataOptions
from nircli.data.samples import Samples, array_from, unusable_array
from nircli.model.names import bracketed
from nircli.model.tensor import Array


def labels_of(options: DataOptions, stimulus: Samples, classes: int | None) -> Array | None:
    """Return a class for each sample, from whole numbers or from one-hot rows."""
    if options.labels is None:
        return None
    array, label = array_from(options.labels, "the labels")
    if classes is None:
        cause = "labels are for one Output, but the model has several"
        raise unusable_array(label, cause, hint="--readout NODE, to score one of them")
    count = (*array.shape, 1)[0]
    if count != stimulus.samples:
        hint = "a label for each sample"
        if count == stimulus.steps and not options.hold:
            hint = "leaving out --batch-first" if options.batch_first else "--batch-first"
            hint = "--hold T, if each row is a sample" if stimulus.samples == 1 else hint
        cause = f"it has {count:,} labels, but {stimulus.label} has {stimulus.samples:,} samples"
        raise unusable_array(label, f"{cause} of {stimulus.steps:,} steps", hint=hint)
    rows = np.array(array[...]).reshape(count, -1)
    if 1 < rows.shape[1] == classes and (np.count_nonzero(rows, axis=1) == 1).all():
        return np.asarray((rows != 0).argmax(axis=1))
    if rows.shape[1] > 1:
        cause = (
            f"its shape is {bracketed(array.shape)}, and its rows are not one-hot of {classes:,}"
        )
        raise unusable_array(label, cause, hint="a whole number for each sample")
    values = rows[:, 0].astype(np.float64)
    if (wrong := ~((values >= 0) & (values < classes) & (values == np.floor(values)))).any():
        cause = f"sample {wrong.argmax()} has the label {values[wrong][0]:g}"
        raise unusable_array(
            label, cause, hint=f"whole numbers from 0 to {classes - 1:,}, one for each Output value"
        )
    return values.astype(np.int64)

"""The right answer for each sample."""

from math import prod

import numpy as np

from nircli.data.samples import DataOptions, Samples, array_from, unusable_array
from nircli.errors import listing
from nircli.model.names import bracketed
from nircli.model.tensor import Array
from nircli.simulate.program import Program


def labels_of(options: DataOptions, stimulus: Samples, program: Program) -> Array | None:
    """Return a class for each sample, from whole numbers or from one-hot rows."""
    if options.labels is None:
        return None
    array, label = array_from(options.labels, "the labels")
    outputs = program.circuit.outputs
    if len(outputs) > 1:
        cause = f"labels are for one Output, but the model has {listing(outputs)}"
        raise unusable_array(label, cause, hint="`nir extract`, to keep one")
    classes, count = prod(program.shape(outputs[0])), (*array.shape, 1)[0]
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
            label, cause, hint=f"whole numbers from 0 to {classes - 1:,}, as {outputs[0]} has"
        )
    return values.astype(np.int64)

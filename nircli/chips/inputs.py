"""What a chip can take as input: counts of spikes."""

import numpy as np

from nircli.errors import NirError
from nircli.model.tensor import Array


def refuse_bad_counts(values: Array, label: str | None, chip: str, most: float = np.inf) -> None:
    """Refuse an input with a value below 0, or whose whole part is above `most`."""
    if values.dtype == bool:
        return
    least, greatest = values.min(), values.max()
    if least < 0:
        cause = f"it has the value {least:g}, but {chip} takes counts of spikes, from 0 up"
        raise NirError(f"cannot use {label}", cause, hint="one input channel for each sign")
    if np.floor(greatest) > most:
        cause = f"it has the value {greatest:g}, but {chip} takes no count above {most}"
        raise NirError(f"cannot use {label}", cause, hint="counts of spikes; --clip caps them")


def count_fractions(values: Array) -> int:
    return int(np.count_nonzero(values % 1)) if values.dtype.kind == "f" else 0

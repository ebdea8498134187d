"""A tensor that was rounded to an even grid, and knows it."""

import numpy as np

from nircli.model.blocks import Shape, Slices
from nircli.model.tensor import Array, Tensor


class GridTensor(Tensor):
    """The values of `source`, each rounded to a whole number of steps, or else those numbers.

    `levels` has the whole numbers, if they are kept in memory. Without it, `source` is read again.
    """

    __slots__ = ("is_whole", "levels", "source", "step")

    def __init__(
        self, source: Tensor, step: float, is_whole: bool, dtype: str, levels: Array | None
    ) -> None:
        self.source = source
        self.step = step
        self.is_whole = is_whole
        self.levels = levels
        self.shape, self.dtype = source.shape, dtype

    @property
    def chunks(self) -> Shape | None:
        return self.source.chunks

    def read(self, box: Slices | None = None) -> Array:
        if self.levels is None:
            # Adding 0 turns -0 into 0.
            levels = np.rint(np.divide(self.source.read(box), self.step, dtype=np.float64)) + 0.0
        else:
            levels = self.levels[box] if box else self.levels
        return np.asarray(levels if self.is_whole else levels * self.step, self.dtype)

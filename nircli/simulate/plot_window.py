"""A window on one sample, small enough to draw."""

import numpy as np

from nircli.model.tensor import Array

MOST_LAYERS_SHOWN, MOST_STEPS_SHOWN, MOST_NEURONS_SHOWN = 40, 500, 256


def window_around(step: int, steps: int) -> slice:
    start = max(0, min(step - MOST_STEPS_SHOWN // 4, steps - MOST_STEPS_SHOWN))
    return slice(start, min(steps, start + MOST_STEPS_SHOWN))


class PlotWindow:
    """`values` is steps × neurons. Of a large layer it has the run of neurons from `first` on."""

    def __init__(self, sample: int, steps: slice, size: int, around: int = 0) -> None:
        self.sample, self.steps, self.size = sample, steps, size
        self.first = max(0, min(around - MOST_NEURONS_SHOWN // 2, size - MOST_NEURONS_SHOWN))
        self.values = np.zeros((steps.stop - steps.start, min(size, MOST_NEURONS_SHOWN)))

    def add(self, signal: Array, steps: slice, samples: slice) -> None:
        start, stop = max(steps.start, self.steps.start), min(steps.stop, self.steps.stop)
        if start < stop and samples.start <= self.sample < samples.stop:
            rows = signal[
                start - steps.start : stop - steps.start, ..., self.sample - samples.start
            ]
            shown = rows.reshape(stop - start, -1)[:, self.first : self.first + MOST_NEURONS_SHOWN]
            self.values[start - self.steps.start : stop - self.steps.start] = shown

"""The public `run`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np

from nircli.api.files import Model, opened
from nircli.compare.options import several
from nircli.data.options import DataOptions
from nircli.frameworks.reading import ReadingOptions
from nircli.workflows.preparing import import_obstacle, runnable, set_up
from nircli.workflows.results import Run
from nircli.workflows.running import Requests, run_model


def run(
    model: Model,
    input: object = None,
    *,
    like: str | PathLike[str] = "trained",
    trained_in: str | None = None,
    dt: float | str | None = None,
    reset: str | Sequence[str] | None = None,
    scaling: str | None = None,
    labels: object = None,
    readout: str | None = None,
    decode: str | None = None,
    record: str | Iterable[str] = (),
    expect: object = None,
    min_accuracy: float | str | None = None,
    sample: int | None = None,
    batch_first: bool = False,
    time_first: bool = False,
    hold: int | None = None,
    bin: str | None = None,
    clip: int | None = None,
    steps: int | None = None,
    samples: int = 16,
    rate: float | str = 0.2,
    seed: int = 0,
) -> Run:
    """Run a model, as `nir run` does. `input` is a path, an array, arrays by Input, or a dataset.

    The result has `output`, `arrays`, `accuracy`, `confusion`, `failed` and `to_dict()`. Arrays
    are steps × samples × shape. `expect` may also have a recording for each of several nodes.
    """
    data = DataOptions(
        input, labels, batch_first, time_first, hold, bin, clip, steps, samples, rate, seed
    )
    reading = ReadingOptions(like, trained_in, dt, reset, scaling)
    requests = Requests(min_accuracy, expect, several(record), np.empty, sample=sample)
    with opened(model) as graph:
        setup = set_up(runnable(graph), reading, readout, decode)
        found = run_model(setup, data, requests)
        return replace(found, obstacle=import_obstacle(graph, setup.program.framework))

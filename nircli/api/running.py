"""The public `run`."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike

import numpy as np

from nircli.api.files import Model, opened
from nircli.compare.options import several
from nircli.data.options import DataOptions
from nircli.frameworks.framework import load_framework
from nircli.simulate.program import Arithmetic, Program
from nircli.workflows.preparing import import_obstacle, runnable
from nircli.workflows.results import Run
from nircli.workflows.running import Requests, run_program


def run(
    model: Model,
    input: object = None,
    *,
    like: str | PathLike[str] = "nir",
    dt: float | None = None,
    reset: str | None = None,
    labels: object = None,
    record: str | Iterable[str] = (),
    expect: object = None,
    min_accuracy: float | None = None,
    batch_first: bool = False,
    hold: int | None = None,
    steps: int = 100,
    samples: int = 16,
    rate: float = 0.2,
    seed: int = 0,
) -> Run:
    """Run a model, as `nir run` does. `input` is a path, an array, or arrays by Input.

    The result has `output`, `arrays`, `accuracy`, `failed` and `to_dict()`. Arrays are steps ×
    samples × shape.
    """
    options = DataOptions(
        input, labels, batch_first, hold=hold, steps=steps, samples=samples, rate=rate, seed=seed
    )
    arithmetic = Arithmetic(load_framework(like), dt, reset)
    requests = Requests(min_accuracy, expect, several(record), np.empty)
    with opened(model) as graph:
        found = run_program(Program(runnable(graph), arithmetic), options, requests)
        return replace(found, obstacle=import_obstacle(graph, arithmetic.framework))

"""The public `diff`."""

from collections.abc import Iterable, Sequence

from nircli.api.files import Model, opened
from nircli.compare.options import make_options
from nircli.compare.report import Report
from nircli.workflows.reviewing import gated, review


def diff(
    a: Model,
    b: Model,
    *,
    by: str = "auto",
    rtol: float = 0,
    atol: float = 0,
    close: bool = False,
    ignore: str | Iterable[str] = (),
    ignore_nodes: str | Iterable[str] = (),
    ignore_fields: str | Iterable[str] = (),
    fail_on: str | Iterable[str] | None = None,
    flatten: bool = False,
    ignore_values: str | Iterable[str] = (),
    run: bool = False,
    input: object = None,
    labels: object = None,
    like: object = None,
    trained_in: str | tuple[str | None, str | None] | None = None,
    dt: float | str | tuple[float | None, float | None] | None = None,
    reset: str | Sequence[str] | None = None,
    scaling: str | None = None,
    readout: str | None = None,
    decode: str | None = None,
    max_drop: float | str | None = None,
    min_agreement: float | str | None = None,
    blame: bool = False,
    batch_first: bool = False,
    time_first: bool = False,
    hold: int | None = None,
    bin: str | None = None,
    clip: int | None = None,
    steps: int | None = None,
    samples: int = 16,
    rate: float | str = 0.2,
    seed: int = 0,
) -> Report:
    """Compare two models, each whatever `load` takes, as `nir diff` does with no configuration.

    The result has `same`, `failed`, `renames`, `changes` and `to_dict()`. `like`, `trained_in` and
    `dt` take one value, or a pair. Any keyword from `run` to `blame` has both run.
    """
    options = make_options(
        by, rtol, atol, close, ignore, ignore_nodes, ignore_fields, fail_on, flatten, ignore_values
    )
    plan = None
    asking = (
        input,
        labels,
        like,
        trained_in,
        dt,
        reset,
        scaling,
        readout,
        decode,
        max_drop,
        min_agreement,
    )
    if run or blame or any(each is not None for each in asking):
        from nircli.data.options import DataOptions
        from nircli.workflows.planning import RunPlan, gate_of, readings_of

        data = DataOptions(
            input, labels, batch_first, time_first, hold, bin, clip, steps, samples, rate, seed
        )
        readings = readings_of(like, trained_in, dt, reset, scaling)
        plan = RunPlan(data, readings, gate_of(max_drop, min_agreement), readout, decode, blame)
    options = gated(options, plan, fail_on is not None)
    with opened(a) as old, opened(b) as new:
        return review(old, new, options, plan)

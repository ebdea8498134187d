"""The public `diff`."""

from collections.abc import Iterable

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
    dt: float | tuple[float | None, float | None] | None = None,
    reset: str | None = None,
    max_drop: float | None = None,
    min_agreement: float | None = None,
    blame: bool = False,
    batch_first: bool = False,
    hold: int | None = None,
    steps: int = 100,
    samples: int = 16,
    rate: float = 0.2,
    seed: int = 0,
) -> Report:
    """Compare two models, each whatever `load` takes, as `nir diff` does with no configuration.

    The result has `same`, `failed`, `renames`, `changes` and `to_dict()`. `like` and `dt` take
    one value, or a pair. Any keyword from `run` to `blame` has both models run.
    """
    options = make_options(
        by, rtol, atol, close, ignore, ignore_nodes, ignore_fields, fail_on, flatten, ignore_values
    )
    plan = None
    if (
        run
        or blame
        or any(x is not None for x in (input, labels, like, dt, reset, max_drop, min_agreement))
    ):
        from nircli.compare.behaviour import Gate
        from nircli.data.options import DataOptions
        from nircli.workflows.comparing import RunPlan, arithmetics_of

        fed = DataOptions(
            input,
            labels,
            batch_first,
            hold=hold,
            steps=steps,
            samples=samples,
            rate=rate,
            seed=seed,
        )
        plan = RunPlan(
            fed, arithmetics_of(like or "nir", dt, reset), Gate(max_drop, min_agreement), blame
        )
    options = gated(options, plan, fail_on is not None)
    with opened(a) as old, opened(b) as new:
        return review(old, new, options, plan)

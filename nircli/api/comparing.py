"""The public `diff`."""

from collections.abc import Iterable

from nircli.api.files import Model, opened
from nircli.compare.diff import diff_graphs
from nircli.compare.options import make_options
from nircli.compare.report import Report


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
) -> Report:
    """Compare two models, each a path or a `Graph`, as `nir diff` does. No configuration is read.

    The result has `same`, `failed`, `renames`, `changes` and `to_dict()`.
    """
    options = make_options(
        by, rtol, atol, close, ignore, ignore_nodes, ignore_fields, fail_on, flatten, ignore_values
    )
    with opened(a) as old, opened(b) as new:
        return diff_graphs(old, new, options)

"""For your own tests."""

from typing import Any

from nircli.api.comparing import diff
from nircli.api.files import Model

__all__ = ["assert_same"]


def assert_same(a: Model, b: Model, **options: Any) -> None:
    """Raise an `AssertionError` that holds the diff, if `nir diff` would exit 1.

    Takes the options of `nircli.diff`.
    """
    __tracebackhide__ = True
    report = diff(a, b, **options)
    if report.failed:
        raise AssertionError(f"the models differ\n{report}")

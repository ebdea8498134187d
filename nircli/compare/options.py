"""What a comparison is asked to do. It imports nothing heavy, since `--help` reads it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from math import isfinite
from typing import TYPE_CHECKING, TypeVar

from nircli.errors import NirError, suggest

_Choice = TypeVar("_Choice", bound=StrEnum)

if TYPE_CHECKING:
    from nircli.model.blocks import Slices
    from nircli.model.tensor import Array, Tensor

# Called with two tensors, a box in which they differ, and the values of each in that box.
Watcher = Callable[["Tensor", "Tensor", "Slices", "Array", "Array"], None]


class By(StrEnum):
    AUTO = "auto"
    NAME = "name"
    STRUCTURE = "structure"
    IDENTITY = "identity"
    FUNCTION = "function"


class ChangeClass(StrEnum):
    INTERFACE = "interface"
    STRUCTURE = "structure"
    VALUES = "values"
    DTYPE = "dtype"
    NAMES = "names"
    METADATA = "metadata"
    BEHAVIOUR = "behaviour"


def check_tolerance(name: str, value: float) -> None:
    if not isfinite(value) or value < 0:
        raise NirError(f"{name} cannot be {value}", hint="a number from 0 up, such as 1e-6")


@dataclass(frozen=True)
class Tolerance:
    """Floats are equal when `|a-b| <= atol + rtol*max(|a|,|b|)`. `close` picks rtol by dtype."""

    rtol: float = 0
    atol: float = 0
    close: bool = False

    def __post_init__(self) -> None:
        check_tolerance("rtol", self.rtol)
        check_tolerance("atol", self.atol)
        if self.close and self.rtol:
            raise NirError("--close sets rtol itself", hint="either --close or --rtol")

    def __bool__(self) -> bool:
        return bool(self.rtol or self.atol or self.close)


EXACT = Tolerance()


@dataclass(frozen=True)
class Options:
    """The options of a comparison.

    `verdict_only` stops at the first failing change, and computes no statistics.
    `port_names_count` makes a renamed top-level port a change, even by structure.
    `ids_decide` makes `auto` always pair equal ids. A merge needs that, since it acts on the pairs.
    """

    by: By = By.AUTO
    tolerance: Tolerance = EXACT
    ignore: frozenset[ChangeClass] = frozenset()
    ignore_nodes: tuple[str, ...] = ()
    ignore_fields: tuple[str, ...] = ()
    ignore_values: tuple[str, ...] = ()
    fail_on: frozenset[ChangeClass] = frozenset(ChangeClass)
    port_names_count: bool = False
    ids_decide: bool = False
    watcher: Watcher | None = None
    flatten: bool = False
    verdict_only: bool = False


def make_options(
    by: str,
    rtol: float,
    atol: float,
    close: bool,
    ignore: str | Iterable[str],
    ignore_nodes: str | Iterable[str],
    ignore_fields: str | Iterable[str],
    fail_on: str | Iterable[str] | None,
    flatten: bool,
    ignore_values: str | Iterable[str] = (),
) -> Options:
    """Check and convert what a user wrote. A `fail_on` of None fails on every change."""
    failing = frozenset(ChangeClass) if fail_on is None else change_classes(fail_on)
    return Options(
        by=_choice(By, by, "a way to pair nodes"),
        tolerance=Tolerance(_number("rtol", rtol), _number("atol", atol), close),
        ignore=change_classes(ignore),
        ignore_nodes=several(ignore_nodes),
        ignore_fields=several(ignore_fields),
        ignore_values=several(ignore_values),
        fail_on=failing,
        port_names_count=fail_on is not None and ChangeClass.INTERFACE in failing,
        flatten=flatten,
    )


def change_classes(words: str | Iterable[str]) -> frozenset[ChangeClass]:
    """Classes from names, each of which may be a list with commas. `none` names no class."""
    names = [name.strip() for text in several(words) for name in text.split(",")]
    return frozenset(
        _choice(ChangeClass, name, "a class of change") for name in names if name != "none"
    )


def several(words: str | Iterable[str] | None) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(words or ())


def _number(name: str, given: float | str) -> float:
    try:
        return float(given)
    except (TypeError, ValueError):
        raise NirError(f"{name} cannot be {given}", hint="a number such as 1e-6") from None


def _choice(kind: type[_Choice], word: str, what: str) -> _Choice:
    try:
        return kind(word)
    except ValueError:
        raise NirError(f"'{word}' is not {what}", hint=suggest(word, kind)) from None

"""The three versions of a merge."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

_Value = TypeVar("_Value", covariant=True)
_Mapped = TypeVar("_Mapped")


class Version(StrEnum):
    BASE = "base"
    OURS = "ours"
    THEIRS = "theirs"

    @property
    def other(self) -> "Version":
        return THEIRS if self is OURS else OURS


BASE, OURS, THEIRS = Version
BRANCHES = (OURS, THEIRS)


@dataclass(frozen=True, slots=True)
class PerVersion(Generic[_Value]):
    """One value for each of the three versions."""

    base: _Value
    ours: _Value
    theirs: _Value

    def __getitem__(self, side: Version) -> _Value:
        value: _Value = getattr(self, side)
        return value

    def map(self, function: Callable[[_Value], _Mapped]) -> "PerVersion[_Mapped]":
        return PerVersion(function(self.base), function(self.ours), function(self.theirs))

    @property
    def changed_by(self) -> tuple[Version, ...]:
        """The sides whose value differs from the base's."""
        return tuple(side for side in BRANCHES if self[side] != self.base)

    @property
    def disagree(self) -> bool:
        """Whether both changed it, in different ways."""
        return len(self.changed_by) == 2 and self.ours != self.theirs

    def newer(self, preferred: Version = OURS) -> Version:
        """The side that changed it; `preferred` if both did, or neither."""
        return preferred.other if self.changed_by == (preferred.other,) else preferred


def per_version(function: Callable[[Version], _Mapped]) -> PerVersion[_Mapped]:
    return PerVersion(function(BASE), function(OURS), function(THEIRS))

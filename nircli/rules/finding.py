"""What a check found."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from nircli.importers.prediction import Effect as Effect
from nircli.model.ops import Op


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    OFF = "off"


@dataclass(frozen=True)
class Finding:
    """One fault that a rule found.

    `node` is a path, and `edge` a pair of paths. The engine fills in `rule` and `level`.

    Findings of one rule with the same `cause` are one fault, and only the first is reported.

    Programs need not read the `message` or the `hint`. About an importer, `reason` names the habit
    or the kind of difference, and `advice` is what the user must do where `nir convert` cannot
    help. About `nir.read`, `detail` is the message without its opening.
    """

    node: str
    message: str
    hint: str
    field: str | None = None
    edge: tuple[str, str] | None = None
    walk: tuple[str, ...] = ()
    repair: Op | tuple[Op, ...] | None = None
    cause: Hashable | None = None
    rule: str = ""
    level: Level = Level.ERROR
    effect: Effect | None = None
    is_convertible: bool = False
    reason: str = ""
    advice: str | None = None
    detail: str = ""

    @property
    def fixable(self) -> bool:
        return self.repair is not None

    @property
    def repairs(self) -> tuple[Op, ...]:
        if self.repair is None:
            return ()
        return self.repair if isinstance(self.repair, tuple) else (self.repair,)

    @property
    def remedy(self) -> str:
        """What to try. The `hint` of a fixable finding says what the repair does."""
        return f"`nir fix`, which {self.hint}" if self.fixable else self.hint

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {"rule": self.rule, "level": self.level.value, "node": self.node}
        places = {"field": self.field, "edge": list(self.edge or ()), "walk": list(self.walk)}
        data |= {key: place for key, place in places.items() if place}
        if self.effect:
            data |= {"effect": self.effect.value, "convertible": self.is_convertible}
        if self.reason:
            data["reason"] = self.reason
        return data | {"message": self.message, "hint": self.remedy, "fixable": self.fixable}

    def __repr__(self) -> str:
        return f"<Finding {self.rule}: {self.message}>"

"""Reading `FIELD=VALUE`: a number, a JSON list, text, or `@array.npy`; or `FIELD*=NUMBER`."""

import json
import re
from collections.abc import Iterable
from math import isfinite
from pathlib import Path

from nircli.errors import NirError
from nircli.rewrite.assigning.arithmetic import OPERATORS, Adjustment
from nircli.rewrite.assigning.arrays import NpyTensor
from nircli.rewrite.assigning.values import TypedNumber

_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_REAL = re.compile(
    r"[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", re.I | re.A
)
_BOOLEANS = {"true": True, "false": False}
_MOST_QUOTED = 60


def parse_assignments(assignments: Iterable[str]) -> dict[str, object]:
    values: dict[str, object] = {}
    for assignment in assignments:
        field, equals, text = assignment.partition("=")
        operator = field[-1:] if field[-1:] in OPERATORS else ""
        field = field.removesuffix(operator).strip()
        if not field or not equals:
            raise _unreadable(assignment, "it is not FIELD=VALUE", "--set v_threshold=0.8")
        if field in values:
            raise _unreadable(assignment, f"{field} is set twice", "one value for each field")
        if operator:
            values[field] = _adjustment(assignment, operator, text)
        else:
            values[field] = _value(assignment, text)
    return values


def _adjustment(assignment: str, operator: str, text: str) -> Adjustment:
    if not _REAL.fullmatch(text.strip()) or not isfinite(number := float(text)):
        raise _unreadable(assignment, f"{operator}= takes one finite number", '--set "tau*=10"')
    if operator == "/" and not number:
        raise _unreadable(assignment, "that divides by zero", "another number")
    return Adjustment(operator, number)


def _value(assignment: str, text: str) -> object:
    bare = text.strip()
    if not bare:
        raise _unreadable(assignment, "the value is empty", "a value, or '\"\"' for empty text")
    if _INTEGER.fullmatch(bare):
        return TypedNumber(int(bare), text)
    if _REAL.fullmatch(bare):
        return TypedNumber(float(bare), text)
    if bare.lower() in _BOOLEANS:
        return TypedNumber(_BOOLEANS[bare.lower()], text)
    if bare.startswith("@"):
        # The shell leaves a ~ after the @ as it is.
        return NpyTensor(Path.home() / bare[3:] if bare.startswith("@~/") else Path(bare[1:]))
    if bare.startswith(("[", '"')):
        try:
            return json.loads(bare)
        except (ValueError, RecursionError) as error:
            hint = "a list such as [1, 2.5], in quotes so that the shell keeps it whole"
            raise _unreadable(assignment, f"it is not valid JSON: {error}", hint) from None
    return text


def _unreadable(assignment: str, cause: str, hint: str) -> NirError:
    if len(assignment) > _MOST_QUOTED:
        assignment = f"{assignment[:_MOST_QUOTED]}…"
    return NirError(f"cannot use --set '{assignment}'", cause, hint=hint)

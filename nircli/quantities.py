"""Numbers as users write them. A flag, a configuration and a keyword take the same spellings."""

from math import inf
from typing import Any

from nircli.errors import NirError

# Above this, a number with no % sign is more likely meant as percent than as a fraction.
_LARGEST_PLAIN_DROP = 0.2


def fraction(flag: str, given: Any) -> float | None:
    """Return a fraction from 0 to 1, from 0.01 or "1%"."""
    if given is None:
        return None
    text = str(given).strip()
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise NirError(f"{flag} cannot be {text}", hint="a fraction such as 0.01 or 1%") from None
    if 0 <= value <= 1:
        return value
    example = f"{value:g}% or {value / 100:g}" if 1 < value <= 100 else "such as 0.9 or 90%"
    raise NirError(f"{flag} cannot be {text}", hint=f"a fraction from 0 to 1: {example}")


def accuracy_drop(given: Any) -> float | None:
    """Return the value of `--max-drop`. A large one needs its % sign."""
    value = fraction("--max-drop", given)
    if value is not None and value > _LARGEST_PLAIN_DROP and "%" not in str(given):
        raise NirError(
            f"--max-drop {value:g} could mean {value:g}% or {100 * value:g}%",
            hint=f"--max-drop {value:g}%, or --max-drop {100 * value:g}%",
        )
    return value


def seconds(flag: str, given: Any) -> float | None:
    """Return a length of time above 0, from a number or from its text."""
    if given is None:
        return None
    try:
        # By way of text, so that a float32 of 0.001 is 0.001.
        value = float(str(given))
    except ValueError:
        value = 0
    if not 0 < value < inf:
        raise NirError(f"{flag} cannot be {given}", hint="a number above 0, such as 1e-3")
    return value

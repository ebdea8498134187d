"""`--reset`: how a layer resets, which files do not say."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nircli.errors import NirError, listing
from nircli.frameworks.dynamics import Dynamics, values_of
from nircli.frameworks.neuron_models import Reset
from nircli.frameworks.record import RESET, ROOT_RESET, nodes_with, recorded_text
from nircli.model.graph import Graph
from nircli.model.names import prefixes
from nircli.model.node import Node
from nircli.model.primitives import Family
from nircli.model.resolve import Resolved
from nircli.model.selectors import select

RESET_KINDS = ("subtract", "zero", "v_reset", "hold", "none")


def split_reset(text: str) -> tuple[str | None, str]:
    """Return the selector, if there is one, and the kind of a `[SELECTOR=]KIND`."""
    selector, equals, kind = str(text).rpartition("=")
    if kind not in RESET_KINDS:
        raise NirError(f"'{kind}' is not a reset", hint=f"one of {listing(RESET_KINDS)}")
    return selector if equals else None, kind


def layers_that_reset(root: Graph) -> list[str]:
    return [path for path, node in root.walk() if _resets(node)]


def given_resets(root: Graph, texts: Sequence[str]) -> dict[str, str]:
    """Return the kind for each layer. A selector wins over a bare kind, and a later flag wins."""
    layers = layers_that_reset(root) if texts else []
    found: dict[str, str] = {}
    for selector, kind in sorted(map(split_reset, texts), key=lambda each: each[0] is not None):
        if selector is None:
            found = dict.fromkeys(layers, kind)
            continue
        chosen = set(select(root, selector))
        inside = [path for path in layers if not chosen.isdisjoint(("", *prefixes(path)))]
        if not inside:
            cause = f"'{selector}' selects no layer of spiking neurons in {root.label}"
            hint = f"one of {listing(layers)}" if layers else "leaving out --reset"
            raise NirError(f"cannot use --reset {selector}={kind}", cause, hint=hint)
        found |= dict.fromkeys(inside, kind)
    return found


def recorded_resets(root: Graph, given: dict[str, str]) -> dict[str, str]:
    """Return the recorded kind of each layer that was not given one."""
    found = {}
    for path, node in nodes_with(root, RESET):
        if _resets(node) and path not in given:
            found[path] = str(recorded_text(root, RESET, RESET_KINDS, path))
    if ROOT_RESET in root.fields:
        rest = [path for path in layers_that_reset(root) if path not in found and path not in given]
        if rest:
            found |= dict.fromkeys(rest, str(recorded_text(root, ROOT_RESET, RESET_KINDS)))
    return found


def with_reset(
    dynamics: Dynamics, kind: str, resolved: Resolved, subtraction: Reset, is_zero_late: bool
) -> Dynamics:
    """Return the dynamics with a reset of this kind. `subtraction` is the framework's usual one."""
    if kind == "v_reset":
        return replace(dynamics, reset=Reset.TO_VALUE, reset_to=values_of(resolved, "v_reset"))
    if dynamics.reset in (Reset.SUBTRACT, Reset.SUBTRACT_NEXT_STEP):
        subtraction = dynamics.reset
    resets = {
        "subtract": subtraction,
        "zero": Reset.ZERO_NEXT_STEP if is_zero_late else Reset.TO_VALUE,
        "hold": Reset.SUBTRACT_AND_HOLD,
        "none": Reset.NONE,
    }
    return replace(dynamics, reset=resets[kind], reset_to=np.zeros(()))


def _resets(node: Node) -> bool:
    return node.is_a(Family.NEURON) and node.is_a(Family.SPIKING)

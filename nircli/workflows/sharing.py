"""The nodes that two programs compute alike, which are then run once."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from nircli.compare.tensors.values import tensors_equal
from nircli.simulate.program import Program
from nircli.simulate.variants import Variant


def equal_nodes(a: Program, b: Program, former: Mapping[str, str]) -> dict[str, str]:
    """Return, for each node of `b` that does to its input what a node of `a` does, that node.

    `former` pairs the paths of `b` with those of `a`.
    """
    # A chip's program has its integers, which its nodes do not show.
    if type(a) is not Program or type(b) not in (Program, Variant):
        return {}
    return {p: former[p] for p in b.order if p in former and _compute_alike(a, former[p], b, p)}


def shared_nodes(a: Program, b: Program, equal: Mapping[str, str]) -> dict[str, str]:
    """Return the `equal` nodes that are also fed alike, and so have the same signal."""
    shared: dict[str, str] = {}
    starts_alike = a.framework.loops_start_with_bias == b.framework.loops_start_with_bias

    def is_fed_alike(path: str) -> bool:
        feeds = b.schedule.feeds[path]
        known = Counter((shared.get(source), is_late) for source, is_late in feeds)
        is_timed_alike = starts_alike or not any(feed.is_late for feed in feeds)
        return is_timed_alike and known == Counter(a.schedule.feeds[shared[path]])

    for group in (group for group in b.schedule.groups if all(path in equal for path in group)):
        # A loop is shared as a whole, on the assumption that its own signals are.
        shared.update((path, equal[path]) for path in group)
        if not all(map(is_fed_alike, group)):
            for path in group:
                del shared[path]
    return shared


def _compute_alike(a: Program, ours: str, b: Program, theirs: str) -> bool:
    if ours not in a.schedule.feeds or a.dtype != b.dtype:
        return False
    x, y = a.nodes[ours], b.nodes[theirs]
    if (x.node.type, x.input, x.output, x.window) != (y.node.type, y.input, y.output, y.window):
        return False
    if ours in a.dynamics:
        one, other = a.dynamics[ours], b.dynamics[theirs]
        return one is other or one.fingerprint() == other.fingerprint()
    if (ours in a.schedule.unbiased) != (theirs in b.schedule.unbiased):
        return False
    if ours in a.lags:
        return np.array_equal(a.lags[ours], b.lags[theirs])
    names = (name for name, spec in x.node.specs.items() if not spec.is_setting)
    return x is y or all(tensors_equal(x[name], y[name]) for name in names)

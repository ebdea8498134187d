"""`--blame`: running A with one changed node of B at a time."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from nircli.circuit.circuit import lower
from nircli.compare.behaviour import Blame
from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.model.editable import apply
from nircli.model.ops import PutNode
from nircli.simulate.choosing import backends_for, share_weights
from nircli.simulate.drive import Job, Observer, drive
from nircli.simulate.program import Program
from nircli.simulate.scoring import Answers
from nircli.workflows.preparing import Setup
from nircli.workflows.sharing import equal_nodes, shared_nodes
from nircli.workflows.side_by_side import Differences, Pairing

_VARIANTS_AT_ONCE = 8


def blame_of(
    a: Setup, b: Setup, changed: Mapping[str, str | None], samples: Samples, answers: Answers
) -> tuple[Blame, ...]:
    """Return the most harmful first. `changed` has each node's partner in B, if it has one.

    `answers` are A's own.
    """
    found = {path: Blame(path) for path in changed}
    paths = list(changed)
    for start in range(0, len(paths), _VARIANTS_AT_ONCE):
        variants = {}
        for path in paths[start : start + _VARIANTS_AT_ONCE]:
            if variant := _variant(a, b, path, changed[path]):
                variants[path] = variant
        if variants:
            found |= _run_variants(a, variants, samples, answers)
    return tuple(sorted(found.values(), key=_harm))


def _variant(a: Setup, b: Setup, path: str, partner: str | None) -> Program | None:
    """Return A with one node of B, read as A is; None if the node does not fit there."""
    old, new = a.circuit.resolved.get(path), b.circuit.resolved.get(partner or "")
    if old and new and (old.input, old.output) == (new.input, new.output):
        with suppress(NirError):
            root = a.circuit.root
            circuit = lower(apply(root, [PutNode(*root.split(path), new.node)]))
            reading = a.program.reading
            # A recorded reset belongs to its layer, and comes with it.
            resets = {p: kind for p, kind in reading.resets.items() if p != path}
            if kind := b.program.reading.resets.get(partner or ""):
                resets[path] = kind
            return a.program.for_circuit(circuit, replace(reading, resets=resets))
    return None


def _run_variants(
    a: Setup, variants: Mapping[str, Program], samples: Samples, answers: Answers
) -> dict[str, Blame]:
    first, *backends = backends_for([a.program, *variants.values()], samples)
    own, scoring = Job(first, a.scoring.signals), a.scoring
    watching = {}
    for path, backend in zip(variants, backends, strict=True):
        same_paths = {each: each for each in backend.program.nodes}
        equal = equal_nodes(a.program, backend.program, same_paths)
        try:
            share_weights(backend, first, equal)
            backend.footprint()
        except NirError:
            continue
        shared = shared_nodes(a.program, backend.program, equal)
        job = Job(backend, scoring.signals, shared=shared, may_fail=True)
        differences = Differences(own, Pairing(job, same_paths), scoring.signals)
        watching[path] = job, Answers(job, scoring), differences
    jobs = [job for job, _, _ in watching.values()]
    observers: list[Observer] = []
    for _, theirs, differences in watching.values():
        observers += theirs, differences
    drive([own, *jobs], samples, observers)
    found = {}
    for path, (job, theirs, differences) in watching.items():
        if job.error is None:
            same = not any(each.first for each in differences.divergences.values())
            found[path] = Blame(
                path, answers.agreement(theirs), theirs.accuracy(samples.labels), same
            )
    return found


def _harm(blame: Blame) -> tuple[bool, float, float, bool]:
    return blame.agreement is None, blame.accuracy or 0, blame.agreement or 0, bool(blame.same)

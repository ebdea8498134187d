"""`--blame`: running A with one changed node of B at a time."""

from collections.abc import Mapping
from dataclasses import replace

from nircli.compare.behaviour import Behaviour, Blame
from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.simulate.backend import Backend
from nircli.simulate.choosing import backend_kind, share_weights
from nircli.simulate.drive import Job, Observer, drive
from nircli.simulate.program import Program
from nircli.simulate.scoring import Answers
from nircli.simulate.variants import with_node
from nircli.workflows.preparing import Setup
from nircli.workflows.sharing import equal_nodes, shared_nodes
from nircli.workflows.side_by_side import Differences, Pairing

_VARIANTS_AT_ONCE = 8


def blame_of(
    a: Setup,
    b: Setup,
    changed: Mapping[str, str | None],
    samples: Samples,
    answers: Answers,
    whole: Behaviour | None = None,
) -> tuple[Blame, ...]:
    """Return the most harmful first. `changed` has each node's partner in B, if it has one.

    `answers` are A's own, and `whole` is how all of B compares with A.
    """
    found = {path: Blame(path) for path in changed}
    paths = list(changed)
    if whole and len(paths) == 1 and _is_all_of(b, _variant(a, b, paths[0], changed[paths[0]]), a):
        accuracy = whole.accuracy[1] if whole.accuracy else None
        same = all(each.same for each in whole.outputs)
        return (Blame(paths[0], whole.agreement, accuracy, same),)
    # The layers before a swapped node run once for all, so a variant costs about half a run.
    new_backend = backend_kind([a.program], samples, runs=1 + len(paths) / 2)
    first = new_backend(a.program)
    for start in range(0, len(paths), _VARIANTS_AT_ONCE):
        variants = {}
        for path in paths[start : start + _VARIANTS_AT_ONCE]:
            if variant := _variant(a, b, path, changed[path]):
                variants[path] = new_backend(variant)
        if variants:
            found |= _run_variants(a, first, variants, samples, answers)
    return tuple(sorted(found.values(), key=_harm))


def _variant(a: Setup, b: Setup, path: str, partner: str | None) -> Program | None:
    """Return A with one node of B, read as A is; None if the node does not fit there."""
    old, new = a.circuit.resolved.get(path), b.circuit.resolved.get(partner or "")
    if not (old and new) or (old.input, old.output) != (new.input, new.output):
        return None
    # A recorded reset belongs to its layer, and comes with it.
    resets = {p: kind for p, kind in a.program.reading.resets.items() if p != path}
    if kind := b.program.reading.resets.get(partner or ""):
        resets[path] = kind
    try:
        return with_node(a.program, a.circuit, path, new, replace(a.program.reading, resets=resets))
    except NirError:
        return None


def _is_all_of(b: Setup, variant: Program | None, a: Setup) -> bool:
    """Whether a variant of A computes all that B does, so that it need not be run again."""
    if variant is None or a.scoring != b.scoring or a.scoring.has_readout:
        return False
    equal = equal_nodes(b.program, variant, {path: path for path in variant.order})
    return (
        len(shared_nodes(b.program, variant, equal)) == len(variant.order) == len(b.program.order)
    )


def _run_variants(
    a: Setup, first: Backend, variants: Mapping[str, Backend], samples: Samples, answers: Answers
) -> dict[str, Blame]:
    own, scoring = Job(first, a.scoring.signals), a.scoring
    # A's answers again, since the first ones may be from the other kind of back end.
    ours = Answers(own, scoring)
    watching = {}
    for path, backend in variants.items():
        same_paths = {each: each for each in backend.program.nodes}
        equal = equal_nodes(a.program, backend.program, same_paths)
        shared = shared_nodes(a.program, backend.program, equal)
        try:
            share_weights(backend, first, equal)
            backend.footprint(shared)
        except NirError:
            continue
        job = Job(backend, scoring.signals, shared=shared, may_fail=True)
        differences = Differences(own, Pairing(job, same_paths), scoring.signals)
        watching[path] = job, Answers(job, scoring), differences
    jobs = [job for job, _, _ in watching.values()]
    observers: list[Observer] = [ours]
    for _, theirs, differences in watching.values():
        observers += theirs, differences
    drive([own, *jobs], samples, observers)
    found = {}
    for path, (job, theirs, differences) in watching.items():
        if job.error is None:
            same = not any(each.first for each in differences.divergences.values())
            accuracy = (answers if same else theirs).accuracy(samples.labels)
            found[path] = Blame(path, ours.agreement(theirs), accuracy, same)
    return found


def _harm(blame: Blame) -> tuple[bool, float, float, bool]:
    return blame.agreement is None, blame.accuracy or 0, blame.agreement or 0, bool(blame.same)

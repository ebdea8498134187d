"""What two runs side by side showed, in words, the same in every format."""

from collections.abc import Iterator

from nircli.compare.behaviour import Behaviour, Blame, LayerBehaviour
from nircli.render.runs import arithmetic_text, input_text, moment_text, share


def heading(behaviour: Behaviour) -> str:
    if behaviour.stimulus is None:
        return f"behaviour: not run, since {behaviour.obstacle}"
    sides = " → ".join(dict.fromkeys(map(arithmetic_text, behaviour.programs)))
    return f"behaviour, on {input_text(behaviour.stimulus, behaviour.options)} ({sides})"


def scores(behaviour: Behaviour) -> list[str]:
    if behaviour.stimulus is None:
        return []
    samples = behaviour.stimulus.samples
    said = [f"accuracy {' → '.join(map(share, behaviour.accuracy))}"] if behaviour.accuracy else []
    if behaviour.same:
        return [*said, "the same Output at every step"]
    return [
        *said,
        f"the same answer on {round((behaviour.agreement or 0) * samples):,} of {samples:,}",
    ]


def first_text(behaviour: Behaviour) -> list[str]:
    if (first := behaviour.first) is None or first.first is None:
        return []
    return [f"first differs at {first.node}, {moment_text(first.first)}"]


def gate_texts(behaviour: Behaviour) -> Iterator[tuple[str, bool]]:
    """Yield a sentence for each limit, and whether it is broken."""
    most, least = behaviour.gate
    if most is not None and behaviour.accuracy:
        drop = 100 * (behaviour.accuracy[0] - behaviour.accuracy[1])
        verb = "is over" if behaviour.drops_too_far else "is within"
        text = f"a drop of {drop:.1f} points {verb} --max-drop {100 * most:g}%"
        yield text if drop > 0 else "no drop in accuracy", behaviour.drops_too_far
    if least is not None and behaviour.agreement is not None:
        verb = "is under" if behaviour.agrees_too_little else "meets"
        yield (
            f"{share(behaviour.agreement)} {verb} --min-agreement {100 * least:g}%",
            behaviour.agrees_too_little,
        )


def layer_cells(layer: LayerBehaviour) -> list[str]:
    """Return its name, its rates, and how it differs."""
    rates = dict.fromkeys("-" if rate is None else share(rate) for rate in layer.rates)
    if layer.first:
        state = f"differs from {moment_text(layer.first)}"
    else:
        state = "same" if layer.same else "of another size"
    name = " → ".join(dict.fromkeys((layer.node, layer.to)))
    rate = "" if layer.rates == (None, None) else f"rate {' → '.join(rates)}"
    return [name, rate, state + ", in another order" * layer.is_reordered]


def blame_cells(blame: Blame) -> list[str]:
    if blame.agreement is None:
        return [blame.node, "cannot be swapped alone"]
    said = [] if blame.accuracy is None else [f"accuracy {share(blame.accuracy)}"]
    return [
        blame.node,
        *said,
        "the same Output" if blame.same else f"{share(blame.agreement)} of answers the same",
    ]


def sentences(behaviour: Behaviour) -> list[str]:
    """Return all of it, a line each, for the formats that have no tables."""
    said = [
        heading(behaviour),
        *filter(None, [", ".join(scores(behaviour))]),
        *first_text(behaviour),
    ]
    said += [text for text, _ in gate_texts(behaviour)]
    rows = [("{}", layer_cells(each)) for each in behaviour.layers]
    rows += [("{} alone", blame_cells(each)) for each in behaviour.blame or ()]
    return said + [
        f"{form.format(name)}: {', '.join(filter(None, rest))}" for form, (name, *rest) in rows
    ]

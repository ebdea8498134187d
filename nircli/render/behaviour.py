"""What two runs side by side showed, in words, the same in every format."""

from collections.abc import Iterator

from nircli.compare.behaviour import Behaviour, Blame, LayerBehaviour
from nircli.render.readings import reading_text, scoring_text
from nircli.render.runs import count_texts, input_text, moment_text, share


def heading(behaviour: Behaviour) -> str:
    if behaviour.data is None:
        return f"behaviour: not run, since {behaviour.obstacle}"
    return f"behaviour, on {input_text(behaviour.data)}"


def reading_texts(behaviour: Behaviour) -> list[str]:
    """Return how the models were run: one line for both, or one for each."""
    if behaviour.data is None:
        return []
    texts = []
    for side in behaviour.sides:
        text = reading_text(side.reading)
        if side.scoring.has_readout or side.scoring.decode != "sum":
            text += f"; scored by {scoring_text(side.scoring)}"
        texts.append(text)
    return texts[:1] if texts[0] == texts[1] else [f"A: {texts[0]}", f"B: {texts[1]}"]


def notes(behaviour: Behaviour) -> list[str]:
    """Return what a reader needs in order to trust the figures."""
    if behaviour.data is None:
        return []
    ours, theirs = ([*side.notes, *count_texts(side.counts)] for side in behaviour.sides)
    said = [*behaviour.data.notes, *(text for text in ours if text in theirs)]
    said += [f"A: {text}" for text in ours if text not in theirs]
    said += [f"B: {text}" for text in theirs if text not in ours]
    before, after = (side.silent for side in behaviour.sides)
    if (before or after) and (behaviour.accuracy or not behaviour.same):
        said.append(f"samples with no output at all: {before:,} → {after:,}")
    for name, accuracy in behaviour.other_accuracies.items():
        said.append(f"if trained in {name}, accuracy {' → '.join(map(share, accuracy))}")
    return said


def scores(behaviour: Behaviour) -> list[str]:
    if behaviour.data is None:
        return []
    samples = behaviour.data.samples
    said = [f"accuracy {' → '.join(map(share, behaviour.accuracy))}"] if behaviour.accuracy else []
    if behaviour.same:
        return [*said, "the same Output at every step"]
    agreeing = round((behaviour.agreement or 0) * samples)
    return [*said, f"the same answer on {agreeing:,} of {samples:,}"]


def first_text(behaviour: Behaviour) -> list[str]:
    if (first := behaviour.first) is None or first.first is None:
        return []
    return [f"first differs at {first.node}, {moment_text(first.first)}"]


def gate_texts(behaviour: Behaviour) -> Iterator[tuple[str, bool]]:
    """Yield a sentence for each limit, and whether it is broken."""
    most, least = behaviour.gate
    if most is not None and behaviour.accuracy:
        drop = 100 * (behaviour.accuracy[0] - behaviour.accuracy[1])
        limit = f"{'over' if behaviour.drops_too_far else 'within'} {100 * most:g}%"
        change = f"fell {drop:.2g} points" if drop < 1 else f"fell {drop:.1f} points"
        yield f"accuracy {change if drop > 0 else 'did not fall'}, {limit}", behaviour.drops_too_far
    if least is not None and behaviour.agreement is not None:
        limit = f"{'under' if behaviour.agrees_too_little else 'at least'} {100 * least:g}%"
        text = f"{share(behaviour.agreement)} of answers agree, {limit}"
        yield text, behaviour.agrees_too_little


def layer_cells(layer: LayerBehaviour) -> list[str]:
    """Return its name, its rates, and how it differs."""
    rates = dict.fromkeys("-" if rate is None else share(rate) for rate in layer.rates)
    if layer.first:
        state = f"differs from {moment_text(layer.first)}"
    else:
        state = "same" if layer.same else "of another size"
    name = " → ".join(dict.fromkeys((layer.node, layer.to)))
    rate = "" if layer.rates == (None, None) else f"rate {' → '.join(rates)}"
    return [name, rate, f"{state}, in another order" if layer.is_reordered else state]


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
    said = [heading(behaviour), *reading_texts(behaviour)]
    if found := scores(behaviour):
        said.append(", ".join(found))
    said += [*first_text(behaviour), *(text for text, _ in gate_texts(behaviour))]
    for name, *rest in map(layer_cells, behaviour.layers):
        said.append(f"{name}: {', '.join(filter(None, rest))}")
    for name, *rest in map(blame_cells, behaviour.blame or ()):
        said.append(f"{name} alone: {', '.join(rest)}")
    return said + notes(behaviour)

"""How a run compares with a recording, in words."""

from collections.abc import Sequence

from nircli.frameworks.trainers import FORMAT
from nircli.printable import shell_word
from nircli.render.runs import moment_text, share
from nircli.render.wording import counted
from nircli.workflows.results import Expectation

_NEARLY_ALL = 0.9


def expectation_texts(expect: Expectation) -> list[str]:
    """Return the verdict, and then what the search found."""
    subject = expect.signal or "the Output"
    if expect.first is None:
        return [f"{subject} is the same as {expect.label}"]
    said = [f"{subject} differs from {expect.label}, first at {moment_text(expect.first)}"]
    if expect.lag:
        under = f"with {flags_text(expect.lag_flags)}, " if expect.lag_flags else ""
        said.append(f"{under}the recording is the same but {counted(expect.lag, 'step')} late")
    if expect.flags is not None:
        others = [name for name in expect.matches[1:] if name != FORMAT]
        also = f" (so does a reading of {' or '.join(others)})" if others else ""
        said.append(f"{flags_text(expect.flags)} reproduces it{also}")
    elif not expect.lag:
        ours, theirs = (_level(expect, rate) for rate in expect.rates)
        quantity = "rate" if expect.is_spiking else "mean magnitude"
        said.append(f"its {quantity} is {ours}, and the recording's is {theirs}")
        said.append(_search_text(expect))
        if (nearest := expect.nearest) and nearest.right_samples >= _NEARLY_ALL * nearest.samples:
            count = f"{nearest.right_samples:,} of {nearest.samples:,}"
            said.append(f"with that reading, {count} samples are the same throughout")
            said.append("rounding at a threshold can explain the rest, so try fewer samples")
    if expect.is_silent:
        said.append("the recording is 0 throughout, which many readings would give")
    return said


def flags_text(flags: Sequence[str]) -> str:
    return " ".join(map(shell_word, flags))


def _search_text(expect: Expectation) -> str:
    text = f"none of {counted(expect.tried, 'reading')} reproduces it"
    if (nearest := expect.nearest) is None:
        return text
    which = flags_text(nearest.flags) or "this one"
    overlap = share(nearest.overlap)
    likeness = (
        f"with {overlap} of the spikes in common" if expect.is_spiking else f"{overlap} alike"
    )
    text += f"; the nearest is {which}, {likeness}"
    if nearest.flags:
        text += f", and a first difference at {moment_text(nearest.first)}"
    return text


def _level(expect: Expectation, value: float) -> str:
    return share(value) if expect.is_spiking else f"{value:.3g}"

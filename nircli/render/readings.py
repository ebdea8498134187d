"""A reading in words: what is known of how a model runs, and what is assumed."""

from collections import defaultdict
from collections.abc import Mapping

from nircli.errors import listing
from nircli.frameworks.reading import Basis, Reading
from nircli.frameworks.timestep import TimeStep
from nircli.frameworks.trainers import load_trainer
from nircli.simulate.scoring import Scoring

REASONS = {
    "given": "as given",
    "metadata": "from the file's metadata",
    "no time constants": "since there are no time constants",
    "tau/r": "from tau/r",
    "r": "from r",
    "rockpool": "from r, as Rockpool writes it",
    "steps": "since time constants are in steps",
    "guess": "as a guess (give --dt)",
}
_DECODINGS = {
    "sum": "the greatest sum over time",
    "max": "the greatest value",
    "last": "the greatest value at the last step",
    "first": "the earliest spike",
}


def reading_text(reading: Reading) -> str:
    """Return one line, such as "like norse, its own dt 0.001"."""
    parts = [_framework_text(reading), time_step_text(reading.time_step)]
    if reading.resets:
        source = " (recorded)" if reading.recorded_resets else ""
        parts.append(f"reset {by_layer(reading.resets, not reading.resets_all)}{source}")
    known = ", ".join(parts)
    return f"{known}; {assumed}" if (assumed := assumption_text(reading)) else known


def time_step_text(step: TimeStep) -> str:
    if step.dt is None:
        return "each layer's own dt"
    if step.reason == "framework":
        return f"its own dt {step.dt:g}"
    return f"dt {step.dt:g} {REASONS[step.reason]}"


def assumption_text(reading: Reading) -> str | None:
    origin = reading.origin
    if origin is None or origin.basis is not Basis.RECOGNISED:
        return None
    if origin.also:
        other = origin.also[0]
        title = load_trainer(other).framework.title
        return f"this is assumed: {title} writes the same file (--trained-in {other})"
    what = "that framework is" if reading.resets else "its default neurons are"
    return f"{what} assumed (if not: {origin.other_choice})"


def by_layer(texts: Mapping[str, str], names_all: bool = False) -> str:
    """Return the text that all layers have, or else, or with `names_all`, each with its layers."""
    layers = defaultdict(list)
    for path, text in texts.items():
        layers[text].append(path)
    if len(layers) == 1 and not names_all:
        return next(iter(layers))
    return " and ".join(f"{text} in {listing(paths, 3)}" for text, paths in layers.items())


def scoring_text(scoring: Scoring) -> str:
    signal, place = scoring.signals[0], "the Output"
    if scoring.has_readout:
        place = f"the membranes of {signal.path}" if signal.is_membrane else signal.path
    return f"{_DECODINGS[scoring.decode]} in {place}"


def _framework_text(reading: Reading) -> str:
    origin, title = reading.origin, reading.framework.title
    if origin is None:
        return f"like {reading.like}"
    if origin.is_converted:
        return f"like {origin.framework} (converted for it)"
    if origin.framework is None:
        return "by the format's equations (no framework is known)"
    options = "".join(f"+{option}" for option in origin.options)
    return f"as trained in {title}{options} ({origin.basis})"

"""`nir origin` on a terminal."""

from collections.abc import Iterator

from nircli.errors import listing
from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.neuron_models import Reset
from nircli.frameworks.reading import Basis
from nircli.printable import shell_word
from nircli.render.readings import REASONS, by_layer, scoring_text
from nircli.render.terminal.lines import ADDED, NOTICE, QUIET, STRONG, Line, line, wrapped
from nircli.render.terminal.run import expectation_lines
from nircli.workflows.origin import OriginReport

_RESETS = {
    Reset.TO_VALUE: "to v_reset",
    Reset.ZERO_NEXT_STEP: "to zero at the next step",
    Reset.SUBTRACT: "subtract",
    Reset.SUBTRACT_NEXT_STEP: "subtract at the next step",
    Reset.SUBTRACT_AND_HOLD: "subtract and hold",
    Reset.NONE: "none",
}
_FOUND = "found from the recording"
_INDENT = 13


def origin_lines(report: OriginReport, width: int, has_advice: bool) -> Iterator[Line]:
    """Yield a line for each choice: what it is, and how that is known."""
    yield line((report.file, STRONG))
    for name, value, source in _rows(report):
        start = line(f"  {name}".ljust(_INDENT), (value, STRONG), " ")
        yield from wrapped(
            start, f"({source})", width, _INDENT, NOTICE if "assumed" in source else QUIET
        )
    trainer, expect = report.reading.trainer, report.expect
    if expect and report.failed:
        yield from expectation_lines(expect, width)
    elif expect:
        yield from wrapped(line(), f"this reproduces {expect.label} exactly", width, 2, ADDED)
    if trainer and trainer.loses and (report.failed or not expect):
        text = f"{trainer.framework.title}'s exporter leaves out {listing(trainer.loses)}"
        yield from wrapped(line(("note: ", NOTICE)), text, width, 6)
    if has_advice and not report.failed:
        for text in _advice(report):
            yield from wrapped(line(("try: ", QUIET)), text, width, 5)


def _rows(report: OriginReport) -> Iterator[tuple[str, str, str]]:
    reading, origin = report.reading, report.reading.origin
    is_found = report.expect is not None and not report.failed
    title = reading.framework.title
    if origin is None:
        yield "runs like", reading.like, "recorded by `nir convert`"
    elif origin.is_converted:
        yield "runs like", f"{title}'s importer", "recorded by `nir convert`"
    elif origin.framework is None:
        source = _FOUND if is_found else "it runs by the format's equations"
        yield "framework", "the format's equations" if is_found else "not known", source
    else:
        source = _FOUND if is_found else origin.basis.value
        if origin.basis is Basis.RECOGNISED and not is_found:
            source = f"assumed, since {origin.marks}"
            source += "".join(f"; {name} writes the same file" for name in origin.also)
        yield "framework", "+".join((title, *origin.options)), source
    dt, reason = reading.time_step
    source = REASONS.get(reason) or f"{title}'s default"
    if is_found and report.expect and "--dt" in (report.expect.flags or ()):
        source = _FOUND
    yield "time step", "each layer's own" if dt is None else f"{dt:g}", source
    if layers := report.spiking_layers():
        if is_found:
            source = _FOUND
            if unseen := [path for path in report.unseen if path in layers]:
                source += f", which does not show {listing(unseen, 3)}"
        elif reading.resets:
            source = "recorded" if reading.recorded_resets else "given"
            if len(reading.resets) < len(layers):
                source += f" for {listing(reading.resets, 3)}"
        elif origin and origin.basis is Basis.RECOGNISED:
            source = f"assumed: {title}'s default"
        else:
            source = f"{title}'s default"
        yield "reset", by_layer({path: _reset(each) for path, each in layers.items()}), source
        yield (
            "spikes",
            by_layer({path: _firing(each) for path, each in layers.items()}),
            f"as in {title}",
        )
    is_default = report.scoring_basis is Basis.NONE
    yield (
        "answer",
        scoring_text(report.scoring),
        "the default" if is_default else report.scoring_basis.value,
    )
    if report.bin:
        yield "bin", str(report.bin), "for events"


def _reset(dynamics: Dynamics) -> str:
    if dynamics.reset is Reset.TO_VALUE and not dynamics.reset_to.any():
        return "to zero"
    return _RESETS[dynamics.reset]


def _firing(dynamics: Dynamics) -> str:
    most = 1 if dynamics.most_spikes is None else dynamics.most_spikes.max()
    text = "one a step" if most == 1 else "several a step"
    return f"{text}, a step late" if dynamics.is_late else text


def _advice(report: OriginReport) -> Iterator[str]:
    origin = report.reading.origin
    trainer = report.reading.trainer
    file = shell_word(report.file)
    if report.expect or (origin and origin.basis is Basis.GIVEN):
        yield "--in-place or -o OUT, to record this"
    elif origin and origin.basis is not Basis.RECORDED:
        yield f"`nir origin {file} --input X --expect Y --in-place`, to find it from a recording"
        if trainer and len(trainer.resets) > 1:
            yield f"--reset, with one of {listing(trainer.resets)}"
        if trainer:
            for name, choice in trainer.choices.items():
                if report.types & set(choice.types):
                    yield f"--trained-in {trainer.name}+{name} ({choice.about})"

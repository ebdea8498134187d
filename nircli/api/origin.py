"""The public `origin`."""

from collections.abc import Sequence

from nircli.api.editing import edited
from nircli.api.files import Model, as_graph
from nircli.data.options import DataOptions
from nircli.errors import NirError, listing
from nircli.frameworks.reading import ReadingOptions
from nircli.model.graph import Graph
from nircli.render.expectations import expectation_texts
from nircli.workflows.origin import OriginRequest, origin_edit, origin_of


def origin(
    model: Model,
    *,
    trained_in: str | None = None,
    dt: float | str | None = None,
    reset: str | Sequence[str] | None = None,
    readout: str | None = None,
    decode: str | None = None,
    bin: str | None = None,
    input: object = None,
    expect: object = None,
    batch_first: bool = False,
    time_first: bool = False,
    hold: int | None = None,
    clip: int | None = None,
    steps: int | None = None,
) -> Graph:
    """Return the model with a record of how it was trained, as `nir origin -o` writes it.

    With `input` and `expect`, it is the reading that reproduces that recording. If there is none,
    this raises.
    """
    data = DataOptions()
    if input is not None:
        data = DataOptions(input, None, batch_first, time_first, hold, bin, clip, steps)
    reading = ReadingOptions(trained_in=trained_in, dt=dt, reset=reset)
    request, root = OriginRequest(reading, data, readout, decode, bin, expect), as_graph(model)
    report = origin_of(root, request)
    if report.expect and report.failed:
        causes = expectation_texts(report.expect)
        if (trainer := report.reading.trainer) and trainer.loses:
            causes.append(
                f"{trainer.framework.title}'s exporter leaves out {listing(trainer.loses)}"
            )
        hint = "a recording of the exported model, in evaluation mode and from a reset state"
        raise NirError(f"cannot find the origin of {root.label}", *causes, hint=hint)
    return edited(origin_edit(root, request, report), force=False)

"""Porting a model to another framework, or to a chip's weights."""

from collections.abc import Iterable, Sequence
from os import PathLike

from nircli.api.editing import edited
from nircli.api.files import Model, as_graph
from nircli.compare.options import several
from nircli.data.options import DataOptions
from nircli.errors import NirError
from nircli.frameworks.reading import ReadingOptions
from nircli.model.graph import Graph
from nircli.render.ports import fault_hint, fault_texts
from nircli.rewrite.passes import quantize as quantizing
from nircli.workflows.planning import gate_of
from nircli.workflows.porting import PortPlan, port


def convert(
    model: Model,
    to: str | PathLike[str],
    *,
    from_: str | PathLike[str] = "trained",
    trained_in: str | None = None,
    dt: float | str | None = None,
    reset: str | Sequence[str] | None = None,
    force: bool = False,
    input: object = None,
    labels: object = None,
    readout: str | None = None,
    decode: str | None = None,
    max_drop: float | str | None = None,
    min_agreement: float | str | None = None,
    batch_first: bool = False,
    time_first: bool = False,
    hold: int | None = None,
    bin: str | None = None,
    clip: int | None = None,
    steps: int | None = None,
    samples: int = 16,
    rate: float | str = 0.2,
    seed: int = 0,
) -> Graph:
    """Return a model from which the framework or chip `to` computes what this one did.

    Both are run, as `nir convert` does. A result that fails the gate raises, unless it is forced.
    """
    data = DataOptions(
        input, labels, batch_first, time_first, hold, bin, clip, steps, samples, rate, seed
    )
    source, gate = ReadingOptions(from_, trained_in, dt, reset), gate_of(max_drop, min_agreement)
    root = as_graph(model)
    found = port(root, PortPlan(to, source, data, gate, readout, decode, force))
    if found.fault and not force:
        title = f"the port of {root.label} fails its gate"
        raise NirError(title, *fault_texts(found), hint=fault_hint(found))
    return edited(found.edit, force, found.behaviour)


def quantize(
    model: Model,
    bits: int,
    *,
    nodes: str | Iterable[str] = (),
    integers: bool = False,
    force: bool = False,
) -> Graph:
    """Return a model with the weights into each neuron layer on one even grid."""
    return edited(quantizing.quantize(as_graph(model), bits, several(nodes), integers), force)

"""Porting a model to another framework, or to a chip's weights."""

from collections.abc import Iterable
from os import PathLike

from nircli.api.files import Model, as_graph
from nircli.compare.options import several
from nircli.frameworks.framework import load_framework
from nircli.model.graph import Graph
from nircli.rewrite.guard import guarded
from nircli.rewrite.passes import quantize as quantizing
from nircli.simulate.program import Arithmetic
from nircli.workflows.porting import converted


def convert(
    model: Model,
    to: str | PathLike[str],
    *,
    from_: str | PathLike[str] = "nir",
    dt: float | None = None,
    force: bool = False,
) -> Graph:
    """Return a model from which `to` computes what `from_` computes from this one at `dt`.

    `diff(model, result, like=(from_, to))` says how well they agree.
    """
    source = Arithmetic(load_framework(from_), dt)
    return guarded(converted(as_graph(model), source, load_framework(to)), force)


def quantize(
    model: Model,
    bits: int,
    *,
    nodes: str | Iterable[str] = (),
    integers: bool = False,
    force: bool = False,
) -> Graph:
    """Return a model with the weights into each neuron layer on one even grid."""
    return guarded(quantizing.quantize(as_graph(model), bits, several(nodes), integers), force)

"""Choosing the back ends for a run."""

from collections.abc import Sequence

from nircli.data.samples import Samples
from nircli.simulate.backend import Backend
from nircli.simulate.numpy_backend import NumpyBackend
from nircli.simulate.program import Program


def backends_for(programs: Sequence[Program], samples: Samples) -> list[Backend]:
    """Return a back end for each program. Those that are compared get the same kind."""
    return [program.own_backend(samples) or NumpyBackend(program) for program in programs]


def share_weights(backend: Backend, first: Backend, equal: dict[str, str]) -> None:
    """Let a back end use the first's weights for equal nodes, rather than a copy of them."""
    if isinstance(backend, NumpyBackend) and isinstance(first, NumpyBackend):
        backend.borrow_layers(first, equal)

"""Choosing the back ends for a run."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import prod

from nircli import progress
from nircli.data.samples import Samples
from nircli.model.primitives import PORTS
from nircli.model.resolve import Resolved
from nircli.simulate.backend import Backend
from nircli.simulate.layers import products_of
from nircli.simulate.numpy_backend import NumpyBackend
from nircli.simulate.program import Program

# Seconds of one core. They are fixed, so that no result depends on the machine or on its cache.
# What numpy takes for a product, for a value of a signal, and for a step of a layer in Python:
_PRODUCT = 2e-11
_VALUE = 2.5e-9
_CALL = 8e-6
# What it takes to load the compiler, and to compile the kernels of one node:
_START_UP, _KERNEL = 0.15, 0.04
_LONG_RUN = 4
_TIP = (
    "the extra `fast` would make this run several times as quick: "
    "`pip install '.[fast]'` in nir's source folder"
)


def backends_for(programs: Sequence[Program], samples: Samples) -> list[Backend]:
    """Return a back end for each program, all of one kind."""
    return list(map(backend_kind(programs, samples), programs))


def backend_kind(
    programs: Sequence[Program], samples: Samples, runs: float = 1
) -> Callable[[Program], Backend]:
    """Return what makes the back ends for work that is `runs` runs of one of these programs.

    Programs that are compared must have the same kind. The two kinds round differently, and equal
    models must give equal bits.
    """

    @cache
    def in_floats() -> Callable[[Program], Backend]:
        seconds = (runs * _seconds_in_numpy(each, samples) for each in programs)
        if not any(map(is_worth_compiling, seconds, map(_kernels, programs))):
            return NumpyBackend
        from nircli.simulate.compiled.backend import CompiledBackend

        return CompiledBackend

    return lambda program: program.own_backend(samples) or in_floats()(program)


def is_worth_compiling(seconds_in_numpy: float, kernels: int = 1) -> bool:
    """Return whether to compile: the extra is there, and it pays even if nothing is cached."""
    if seconds_in_numpy < _START_UP + kernels * _KERNEL:
        return False
    if _can_compile():
        return True
    if seconds_in_numpy > _LONG_RUN:
        progress.give_tip(_TIP)
    return False


def share_weights(backend: Backend, first: Backend, equal: Mapping[str, str]) -> None:
    """Let a back end use the first's weights for equal nodes, rather than a copy of them."""
    if type(backend) is type(first) and hasattr(backend, "borrow_layers"):
        backend.borrow_layers(first, equal)


def _seconds_in_numpy(program: Program, samples: Samples) -> float:
    nodes = _working_nodes(program)
    one_step = sum(products_of(each) * _PRODUCT + prod(each.output) * _VALUE for each in nodes)
    return samples.steps * (samples.samples * one_step + len(program.dynamics) * _CALL)


def _kernels(program: Program) -> int:
    """Return about how many kernels it needs. Nodes of one type and size share theirs."""
    return len({(each.node.type, each.input, each.output) for each in _working_nodes(program)})


def _working_nodes(program: Program) -> list[Resolved]:
    return [program.nodes[p] for p in program.order if program.nodes[p].node.type not in PORTS]


@cache
def _can_compile() -> bool:
    try:
        import platformdirs  # noqa: F401
        from llvmlite import binding

        # Some systems forbid a process to run code that it has made.
        binding.check_jit_execution()
    except (ImportError, OSError):
        return False
    return True

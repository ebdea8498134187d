"""`pads-pools-as-same`: any padding of a SumPool2d becomes JAX's "same".

That gives ⌈size/stride⌉ places on each axis, and pads as little as it can, with the odd zero last.
"""

from collections.abc import Iterator

from nircli.circuit.circuit import Circuit, lower
from nircli.errors import NirError
from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.habit import Habit, Needs, Repair, has
from nircli.importers.habits.pool_padding import padded_sum_pools, write_as_convolutions
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.wiring import effect_of_another_shape
from nircli.model.graph import Graph
from nircli.model.names import bracketed
from nircli.model.ops import Op
from nircli.model.resolve import Resolved

_TEXT = 'turns a SumPool2d\'s padding into "same"'


def _misread_pools(circuit: Circuit) -> Iterator[tuple[str, Resolved, tuple[int, ...]]]:
    """Yield each pool whose windows then lie elsewhere, with the shape that it then gives."""
    for path, pool in padded_sum_pools(circuit):
        assert pool.window is not None
        places, before = [], []
        axes = zip(pool.input[-2:], pool.window.kernel, pool.window.stride, strict=True)
        for size, side, stride in axes:
            places.append(-(-size // stride))
            before.append(max((places[-1] - 1) * stride + side - size, 0) // 2)
        output = (*pool.input[:-2], *places)
        if output != pool.output or tuple(before) != pool.window.before:
            yield path, pool, output


def read(graph: Graph, framework: Framework) -> list[Op]:
    """Refuse such a pool, since a file cannot state that padding."""
    for path, _, _ in _misread_pools(lower(graph)):
        raise NirError(
            f"cannot read {graph.label} as {framework.title} does",
            f"{path}: {framework.title} {_TEXT}, which differs from this padding",
            hint=f"`nir check --target {framework.name}`, which says how to port it",
        )
    return []


def predict(case: Import) -> Iterator[Prediction]:
    for path, pool, output in _misread_pools(case.circuit):
        effect, result = Effect.CHANGED, "so it sums other inputs"
        if output != pool.output:
            effect = effect_of_another_shape(case.circuit, path)
            result = f"so it gives {bracketed(output)}"
        yield Prediction(effect, path, f"{_TEXT}, {result}", field="padding")


HABIT = Habit(
    Quirk.PADS_POOLS_AS_SAME,
    has(Quirk.PADS_POOLS_AS_SAME),
    predict,
    (Repair(Needs.FLAT, write_as_convolutions),),
    read,
)

"""An importer needs a pool's sizes as pairs of numbers.

With `takes-single-pool-sizes`, an AvgPool2d may have single numbers instead.
"""

from collections.abc import Iterator

from nircli.circuit.circuit import lower
from nircli.frameworks.framework import Quirk
from nircli.importers.habit import Habit, Needs, Port, Repair, has
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetFields
from nircli.model.primitives import ShapeRule
from nircli.model.tensor import setting_tensor


def predict(case: Import) -> Iterator[Prediction]:
    takes_single = Quirk.TAKES_SINGLE_POOL_SIZES in case.framework.quirks
    for path, resolved in case.circuit.resolved.items():
        kind = resolved.node.type
        if resolved.node.rule is not ShapeRule.POOLING or kind not in case.framework.types:
            continue
        names = ["kernel_size", "stride"]
        if kind == "AvgPool2d":
            names.append("padding")
        for name in names:
            stored = case.stored[path].fields[name]
            is_taken = takes_single and kind == "AvgPool2d" and stored.is_numeric
            if stored.shape != (2,) and not is_taken:
                text = f"needs a pool's {name} to be a pair of numbers"
                effect = Effect.REFUSED
                if Quirk.CHANNELS_LAST in case.framework.quirks:
                    effect, text = Effect.DROPPED, f"{text}, and pools along only one axis"
                yield Prediction(effect, path, text, field=name, cause=(path, "storage"))


def write_padding_as_numbers(graph: Graph, port: Port) -> Iterator[Op]:
    """Replace "valid" and "same". `nir fix` has already made pairs of single numbers."""
    circuit = lower(graph)
    for path, node in graph.nodes.items():
        if node.rule is ShapeRule.POOLING and node.fields["padding"].text():
            window = circuit.resolved[path].window
            if window and window.before == window.after:
                yield SetFields(path, {"padding": setting_tensor(window.before)})


HABIT = Habit(
    "pool-sizes",
    has(Quirk.USES_NIR_READ),
    predict,
    (Repair(Needs.ALL_NODES, write_padding_as_numbers),),
)

"""What an importer does with each node's type and fields."""

from collections.abc import Iterator, Mapping

import numpy as np

from nircli.circuit.circuit import Circuit
from nircli.frameworks.dynamics import NodeVariables, as_imported, dynamics_of, unmet, values_of
from nircli.frameworks.formulas import Formula
from nircli.frameworks.framework import Framework, Quirk, load_framework
from nircli.frameworks.neuron_models import NeuronModel, Reset
from nircli.frameworks.timestep import TimeStep, implied_time_step, one_round_number
from nircli.frameworks.writing import can_hold
from nircli.model.graph import Graph
from nircli.model.names import bracketed, join
from nircli.model.node import Node
from nircli.model.primitives import GRAPH, PORTS, Extent, Family, Role, ShapeRule
from nircli.model.resolve import Resolved
from nircli.model.tensor import Array
from nircli.rules.finding import Effect
from nircli.rules.importers.prediction import Prediction

_NEUTRAL = {"r": 1, "w_in": 1, "v_leak": 0, "v_reset": 0}
_KNOWN_STEPS = ("metadata", "tau/r", "rockpool")
_ANOTHER = "another framework, or a model without it"


def node_predictions(root: Graph, circuit: Circuit, framework: Framework) -> Iterator[Prediction]:
    """`root` is the model as stored, and `circuit` the same without its batch axes."""
    yield from _types(circuit, framework)
    for path, resolved in circuit.resolved.items():
        if resolved.node.type in framework.types:
            yield from _storage(path, root[path], framework)
            yield from _fields(path, circuit, framework)
    neurons = [p for p, each in circuit.resolved.items() if each.node.type in framework.neurons]
    if neurons:
        implied = implied_time_step(circuit)
        yield from _time_step(
            {path: circuit.resolved[path] for path in neurons}, framework, implied
        )
        for path in neurons:
            yield from _ignored_fields(path, circuit.resolved[path], framework, implied)
            yield from _reset(path, framework.neurons[circuit.nodes[path].type])


def _types(circuit: Circuit, framework: Framework) -> Iterator[Prediction]:
    for parent, level in circuit.root.levels():
        inner = [name for name in level.order if level.nodes[name].type not in PORTS]
        foreign = [
            n
            for n in inner
            if level.nodes[n].primitive and level.nodes[n].type not in (*framework.types, GRAPH)
        ]
        is_cut = framework.cuts and len(foreign) == 1 < len(inner)
        for name in foreign:
            node, path = level.nodes[name], join(parent, name)
            hint = None if can_hold(framework, node) else _ANOTHER
            if is_cut:
                text = (
                    f"cuts out every {node.type} without a word, and runs only a piece of the model"
                )
                yield Prediction(Effect.DROPPED, path, text, hint)
            else:
                yield Prediction(
                    Effect.REFUSED, path, f"has no {node.type}, and raises an error", hint
                )


def _storage(path: str, node: Node, framework: Framework) -> Iterator[Prediction]:
    if Quirk.USES_NIR_READ not in framework.quirks:
        return
    for name, stored in ((n, t) for n, t in node.fields.items() if n in node.specs):
        spec, text = node.specs[name], None
        if (
            node.rule is ShapeRule.POOLING
            and stored.shape != (2,)
            and (name != "padding" or node.type != "SumPool2d")
        ):
            text = f"needs a pool's {name} to be a pair of numbers"
        elif (
            spec.extent is Extent.EACH_OUTPUT
            and not stored.ndim
            and (
                Quirk.NEEDS_ARRAYS in framework.quirks
                or (Quirk.REFUSES_BOOLEANS in framework.quirks and stored.dtype == "bool")
            )
        ):
            text = f"needs {name} to be an array, not {stored.read().item()}"
        if text:
            yield Prediction(Effect.REFUSED, path, text, field=name, cause=(path, "storage"))


def _fields(path: str, circuit: Circuit, framework: Framework) -> Iterator[Prediction]:
    resolved = circuit.resolved[path]
    node, dt = resolved.node, None if callable(framework.dt) else framework.dt or 1
    is_written = node.is_a(Family.NEURON) and can_hold(framework, node)
    for need in (
        each for each in framework.needs if any(unmet([each], circuit, path, framework, dt))
    ):
        is_fixed = is_written and need.test.names.isdisjoint(("axes", "size"))
        yield Prediction(
            Effect.REFUSED, path, need.wording, None if is_fixed else "a model that has that"
        )
    for wording in unmet(framework.misreads, circuit, path, framework, dt):
        yield Prediction(Effect.CHANGED, path, wording)
    for wording in unmet(framework.cautions, circuit, path, framework, dt):
        yield Prediction(Effect.CONVENTION, path, wording, "another release, or a model without it")
    if (imported := as_imported(resolved, framework)).window != resolved.window:
        fits = imported.output == resolved.output
        cost = "so it sums other inputs" if fits else f"so it gives {bracketed(imported.output)}"
        yield Prediction(
            Effect.CHANGED if fits else Effect.REFUSED,
            path,
            f"ignores a SumPool2d's padding, {cost}",
            field="padding",
        )
    axes = (axis for name in ("start_dim", "end_dim") for axis in node.integers(name) or ())
    if Quirk.FLATTEN_COUNTS_BATCH in framework.quirks and max(axes, default=-1) >= 0:
        text = "counts the batch axis in a Flatten, so it takes only one sample, with no such axis"
        yield Prediction(Effect.CONVENTION, path, text)


def _ignored_fields(
    path: str, resolved: Resolved, framework: Framework, implied: TimeStep
) -> Iterator[Prediction]:
    node = resolved.node
    used = {
        name for formula in framework.neurons[node.type].formulas.values() for name in formula.names
    }
    used |= {
        name for need in framework.needs if node.type in need.types for name in need.test.names
    }
    used |= framework.dt.names if isinstance(framework.dt, Formula) else set()
    for name in (name for name in node.specs if name in _NEUTRAL and name not in used):
        if ((values := values_of(resolved, name)) == _NEUTRAL[name]).all():
            continue
        cost = (
            "so the neurons reset as if it were 0"
            if name == "v_reset"
            else "so the neurons rest at 0"
        )
        if node.specs[name].role is Role.GAIN:
            own = None if callable(framework.dt) else framework.dt
            dt = implied.dt if implied.reason in _KNOWN_STEPS or own is None else own
            meant, taken = (
                dynamics_of(resolved, f, dt).gain for f in (load_framework("nir"), framework)
            )
            if np.allclose(taken, meant, 1e-4, 0):
                continue
            with np.errstate(all="ignore"):
                cost = f"so the layer gets {_span(taken / meant)} times the input that it should"
        yield Prediction(
            Effect.CHANGED,
            path,
            f"ignores {name}, which is {_span(values)} here, {cost}",
            field=name,
        )


def _time_step(
    layers: Mapping[str, Resolved], framework: Framework, implied: TimeStep
) -> Iterator[Prediction]:
    if framework.dt is None:
        return
    own = None if callable(framework.dt) else framework.dt
    # A layer whose dt is its own affair says so in its formulas, by not using m.
    timed = {
        path: NodeVariables(each, framework, own)
        for path, each in layers.items()
        if any(
            "m" in formula.names for formula in framework.neurons[each.node.type].formulas.values()
        )
    }
    steps = {path: float(variables["dt"]) for path, variables in timed.items()}
    is_deliberate = own is None and steps and one_round_number(np.array([*steps.values()]))
    is_known = implied.reason == "metadata" or (
        implied.reason in _KNOWN_STEPS and not is_deliberate
    )
    for path, dt in steps.items():
        meant = (implied.dt if is_known else None) or next(iter(steps.values()))
        whose = "steps by" if own else "gives this layer"
        if not abs(dt / meant - 1) <= 0.01:
            basis = "the file is made for" if is_known else "its first layer has"
            text = f"{whose} dt {dt:.4g}, but {basis} {meant:.4g}"
            text += f", so voltages decay {float(f'{dt / meant:.3g}'):,g} times as fast"
        elif not is_known and np.min(timed[path]["m"]) > 20:
            text = f"{whose} dt {dt:.4g}, over 20 times the time constant"
            text += ", so the neurons keep nothing from step to step, or diverge"
        else:
            continue
        yield Prediction(Effect.CHANGED, path, text, cause="dt")


def _reset(path: str, model: NeuronModel) -> Iterator[Prediction]:
    if model.reset is Reset.SUBTRACT:
        also = " and can fire several spikes in a step" * ("most-spikes" in model.formulas)
        text = f"resets every layer by subtracting the threshold{also}"
        yield Prediction(
            Effect.CONVENTION,
            path,
            text,
            "`nir diff --like`, to see what that costs",
            cause="reset",
        )


def _span(values: Array) -> str:
    return " to ".join(dict.fromkeys(f"{each:.3g}" for each in (values.min(), values.max())))

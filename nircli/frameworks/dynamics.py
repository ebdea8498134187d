"""What a framework makes of one node: its coefficients, or why it does not take it."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from math import prod
from typing import Any

import numpy as np

from nircli.circuit.circuit import Circuit
from nircli.frameworks.formulas import Formula
from nircli.frameworks.framework import Framework, Need
from nircli.frameworks.neuron_models import Reset
from nircli.model.primitives import FIELDS
from nircli.model.resolve import Resolved
from nircli.model.tensor import Array

_ZERO, _ONE = np.zeros(()), np.ones(())


@dataclass(frozen=True, eq=False)
class Dynamics:
    """A layer's step, in the one form that every framework's fits. For an input x:

        i = synapse_decay·i + gain·x + synapse_offset
        v = decay·v + i + offset

    With a `threshold` it then fires and resets, and v is raised to `floor`. It fires once when v is
    above the threshold or, with `most_spikes`, once for each time that the threshold fits into v.
    Each array has the layer's shape, or is one number. `NeuronModel` explains the two switches.
    """

    decay: Array
    gain: Array
    offset: Array
    start: Array
    synapse_decay: Array
    synapse_offset: Array
    synapse_start: Array
    reset_to: Array
    reset: Reset
    threshold: Array | None = None
    floor: Array | None = None
    most_spikes: Array | None = None
    fires_at_threshold: bool = False
    is_late: bool = False

    def fingerprint(self) -> Hashable:
        """Return a key that is equal only for layers that step in exactly the same way."""
        # Adding 0 turns -0.0 into 0.0.
        values = [
            (name, each.shape, (each + 0.0).tobytes()) for name, each in self.arrays().items()
        ]
        return self.reset, self.fires_at_threshold, self.is_late, *values

    def arrays(self) -> dict[str, Array]:
        found = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {name: value for name, value in found if isinstance(value, np.ndarray)}


class NodeVariables(dict[str, Any]):
    """The variables of a formula about one node. Each is read when it is first used."""

    def __init__(
        self, resolved: Resolved, framework: Framework, dt: float | None, feeds_output: bool = False
    ) -> None:
        super().__init__(axes=len(resolved.output), size=prod(resolved.output))
        self.update({"feeds_output": feeds_output} | ({} if dt is None else {"dt": dt}))
        self._resolved, self._framework = resolved, framework
        if window := resolved.window:
            self.update(kernel_size=window.kernel, stride=window.stride, padding=window.after)
            self["pads_same"] = resolved.node.fields["padding"].text() == "same"

    def __missing__(self, name: str) -> Any:
        specs, own_dt = self._resolved.node.specs, self._framework.dt
        with np.errstate(all="ignore"):
            if name == "dt":
                is_own = isinstance(own_dt, Formula) and "v_leak" in specs
                value = own_dt(self).min() if callable(own_dt) and is_own else 1.0
            elif name in ("m", "s"):
                value = self["dt"] / self["tau" if name == "m" else "tau_syn"]
            else:
                value = values_of(
                    self._resolved, name if name in specs else FIELDS[name].alias or ""
                )
        self[name] = value
        return value


def values_of(resolved: Resolved, name: str) -> Array:
    """Return a parameter in float64: one number if all are equal, else in its full shape."""
    return collapsed(resolved[name].read()).astype(np.float64)


def collapsed(values: Array) -> Array:
    first = np.asarray(values.flat[0])
    return first if (values == first).all() else values


def dynamics_of(resolved: Resolved, framework: Framework, dt: float | None) -> Dynamics:
    """Return a neuron layer's coefficients."""
    model, variables = framework.neurons[resolved.node.type], NodeVariables(resolved, framework, dt)
    found: dict[str, Any] = {"decay": _ONE, "gain": _ONE, "reset": model.reset}
    found |= {"fires_at_threshold": model.fires_at_threshold, "is_late": model.is_late}
    zeros = ("offset", "start", "synapse_decay", "synapse_offset", "synapse_start", "reset_to")
    found |= dict.fromkeys(zeros, _ZERO)
    found |= {key.replace("-", "_"): collapsed(f(variables)) for key, f in model.formulas.items()}
    return Dynamics(**found)


def unmet(
    tests: Iterable[Need], circuit: Circuit, path: str, framework: Framework, dt: float | None
) -> Iterator[str]:
    """Yield the wording of each of the framework's `tests` that this node fails."""
    resolved = circuit.resolved[path]
    if needs := [need for need in tests if resolved.node.type in need.types]:
        users = circuit.root.users.get(path, [""])
        feeds_output = all(user in circuit.outputs for user in users)
        variables = NodeVariables(resolved, framework, dt, feeds_output)
        yield from (need.wording for need in needs if not need.test(variables).all())


def as_imported(resolved: Resolved, framework: Framework) -> Resolved:
    """Return the node without the padding that the framework ignores."""
    window = resolved.window
    if window is None or framework.pads_sum_pools or resolved.node.type != "SumPool2d":
        return resolved
    window = window._replace(before=(0, 0), after=(0, 0))
    output = (*resolved.input[:-2], *(window.places(resolved.input[-2:]) or (0, 0)))
    return replace(resolved, window=window, output=output)

"""Whether a neuron layer computes the same when its input is counted in other units."""

import numpy as np

from nircli.circuit.circuit import Circuit
from nircli.equivalence.neurons import VOLTAGES, neuron_form
from nircli.equivalence.tolerance import Tolerance
from nircli.frameworks.dynamics import unmet
from nircli.frameworks.reading import Reading


def takes_unit(old: Circuit, new: Circuit, path: str, unit: float, reading: Reading) -> bool:
    """Return whether the `new` layer gives for an input x what the `old` one gives for x·unit.

    A spiking layer is expected to count its voltages in that unit, and any other to multiply its
    input by it.
    """
    framework, shape = reading.framework, old.resolved[path].output
    if old.nodes[path].type not in framework.neurons:
        return False
    failed_before, failed_after = (
        set(unmet(framework.needs, circuit, path, framework, reading.time_step.dt))
        for circuit in (old, new)
    )
    if not failed_after <= failed_before:
        return False
    was, now = reading.dynamics(old, path), reading.dynamics(new, path)
    with np.errstate(all="ignore"):
        before, after = neuron_form(was, shape), neuron_form(now, shape)
    if before.fields.keys() != after.fields.keys():
        return False
    voltage_unit = 1 if was.threshold is None else unit
    pairs = [(before.gain * unit, after.gain * voltage_unit)]
    for name, values in before.fields.items():
        pairs.append((values, after.fields[name] * (voltage_unit if name in VOLTAGES else 1)))
    return not any(Tolerance().apart(a, b).any() for a, b in pairs)

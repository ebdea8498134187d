"""Rockpool's steps from a file to a Xylo: map, quantize and configure."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from nircli.chips.description import Chip
from nircli.chips.problems import Outcome, Problem, refusals
from nircli.chips.xylo.network import LEAST_STATE, MOST_SHIFT, MOST_STATE, Network
from nircli.chips.xylo.quantizing import limited_by_threshold, quantized
from nircli.chips.xylo.wiring import Wiring
from nircli.circuit.circuit import Circuit
from nircli.frameworks import record
from nircli.model.tensor import Array

_TRAIN_AGAIN = "a model whose parameters are all finite; `nir check` lists the others"


class XyloMapping:
    """What the vendor's steps make of a model whose wiring and size the chip allows.

    `network` has the chip's integers, and is None if one of the `problems` is a refusal.
    `zero_weights` counts, for each weight layer, those that rounded to 0.
    """

    def __init__(self, circuit: Circuit, wiring: Wiring, scaling: str, dt: float | None) -> None:
        self.wiring, self.scaling = wiring, scaling
        self.chip: Chip = wiring.chip
        self._nodes = circuit.resolved
        self._layers = [*wiring.hidden, wiring.readout]
        self.network: Network | None = None
        self.zero_weights: dict[str, int] = {}
        self.time_steps: dict[str, float] = {}
        self.problems = [*self._shape_problems()]
        if self.problems:
            return
        self.time_steps = {path: dt or self._own_time_step(path) for path in self._layers}
        self.problems = [*self._value_problems()] or [*self._time_problems()]
        if self.problems:
            return
        floats = self._mapped()
        with np.errstate(all="ignore"):
            integers = quantized(floats, scaling)
            self.problems = [*self._range_problems(floats, integers)]
        if not refusals(self.problems):
            self.problems += self._losses(floats, integers)
            self.network = self._configured(integers)

    def _read(self, path: str, field: str) -> Array:
        return self._nodes[path][field].read()

    def _read_float32(self, path: str, field: str) -> Array:
        with np.errstate(over="ignore"):
            return self._read(path, field).astype(np.float32)

    def _own_time_step(self, path: str) -> float:
        with np.errstate(all="ignore"):
            return float(np.min(self._read(path, "tau_mem") / (1 + self._read(path, "r"))))

    def _shifts(self, path: str, field: str) -> Array:
        with np.errstate(all="ignore"):
            steps = self._read_float32(path, field) / np.float32(self.time_steps[path])
            return np.asarray(np.round(np.log2(steps)))

    def _shape_problems(self) -> Iterator[Problem]:
        for path, source, target in self.wiring.connections:
            if broken := [each for each in (path, source, target) if each not in self._nodes]:
                message = f"{broken[0]} has a fault of its own, so it cannot be mapped"
                yield Problem(broken[0], message, "what `nir check` says about it")
                return
            wanted = (*self._nodes[target].output, *self._nodes[source].output)
            if len(wanted) != 2 or self._nodes[path]["weight"].shape != wanted:
                message = f"{path} is not a matrix from {source} to {target}, of one axis each"
                yield Problem(path, message, "`nir fix`, or layers of one axis")

    def _value_problems(self) -> Iterator[Problem]:
        for path, _, _ in self.wiring.connections:
            if not np.isfinite(self._read_float32(path, "weight")).all():
                message = f"{path} has weights that are not finite"
                yield Problem(path, message, _TRAIN_AGAIN, field="weight")
        for path in self._layers:
            for field in ("v_threshold", "v_leak"):
                if not np.isfinite(self._read_float32(path, field)).all():
                    message = f"{path} has a {field} that is not finite"
                    yield Problem(path, message, _TRAIN_AGAIN, field=field)
            if (self._read(path, "v_threshold") < 0).any():
                message = f"{path} has a threshold below 0, which {self.chip.name} does not support"
                yield Problem(path, message, "thresholds above 0", field="v_threshold")

    def _time_problems(self) -> Iterator[Problem]:
        first = self._layers[0]
        for path, dt in self.time_steps.items():
            if not 0 < dt < np.inf:
                message = f"{path}: Rockpool takes its time step to be tau_mem/(1 + r), "
                yield Problem(path, message + f"which is {dt:g}", field="r")
                return
            if not np.isclose(self.time_steps[first], dt):
                message = f"{path} has a time step of {dt:g}, but {first} has "
                message += f"{self.time_steps[first]:g}; Rockpool takes it to be tau_mem/(1 + r), "
                yield Problem(path, message + "and needs one for all layers", field="r")
                continue
            for field in ("tau_syn", "tau_mem"):
                taus, shifts = self._read_float32(path, field), self._shifts(path, field)
                is_short = not (shifts >= 0).all()
                if "refuses-short-tau" in self.chip.mapper_quirks:
                    is_short |= bool((taus <= np.float32(dt)).any())
                if is_short:
                    message = f"{path} has a {field} of {taus.min():g}, but {self.chip.name} "
                    message += f"needs more than the time step, which is {dt:g}"
                    yield Problem(path, message, field=field)
                elif shifts.max() > MOST_SHIFT:
                    message = f"{path} has a {field} of {taus.max():g}, but {self.chip.name} holds "
                    message += f"at most {1 << MOST_SHIFT:,} time steps of {dt:g}"
                    yield Problem(path, message, field=field)

    def _mapped(self) -> Network:
        (entry,) = self.wiring.root.inputs
        sizes = {path: self._nodes[path].output[0] for path in (entry, *self._layers)}
        rows = _places({path: sizes[path] for path in (entry, *self.wiring.hidden)})
        columns = _places({path: sizes[path] for path in self._layers})
        hidden = columns[self.wiring.readout].start
        weights = np.zeros((sizes[entry] + hidden, hidden + sizes[self.wiring.readout]))
        for path, source, target in self.wiring.connections:
            is_inside = path not in self.wiring.root.nodes
            read = self._read_float32 if is_inside else self._read
            weights[rows[source], columns[target]] = read(path, "weight").T

        def of_all(values: Iterator[Array]) -> Array:
            return np.concatenate(list(values), dtype=np.float64)

        return Network(
            sizes[entry],
            hidden,
            rows,
            columns,
            weights,
            of_all(self._read_float32(path, "v_threshold") for path in self._layers),
            of_all(self._read_float32(path, "v_leak") for path in self._layers),
            of_all(self._shifts(path, "tau_syn") for path in self._layers),
            of_all(self._shifts(path, "tau_mem") for path in self._layers),
        )

    def _range_problems(self, floats: Network, integers: Network) -> Iterator[Problem]:
        readout, chip = self.wiring.readout, self.chip
        for path, place in integers.columns.items():
            if not (integers.threshold[place] <= MOST_STATE).all():
                message = f"{path} has a threshold that does not fit in 16 bits"
                yield Problem(path, message, field="v_threshold")
        bias = integers.bias[integers.hidden :]
        if not ((bias >= LEAST_STATE) & (bias <= MOST_STATE)).all():
            message = f"{readout} has a v_leak that does not fit in 16 bits, once it is scaled"
            yield Problem(readout, message, field="v_leak")
        if self.scaling != "channel":
            return
        is_limited = limited_by_threshold(floats)
        if "readout-sources-last" in chip.mapper_quirks:
            for path in self.wiring.hidden[1:2]:
                if is_limited[floats.columns[path].start]:
                    message = f"{path}: its first neuron's threshold is over 258 times its largest "
                    message += f"weight, on which Rockpool's quantizer fails for {chip.name}"
                    yield Problem(path, message, field="v_threshold")
        # `nir convert` makes up for this in the values that it writes.
        is_converted = record.CHIP in self.wiring.root.fields
        if (is_limited & (integers.bias != 0))[floats.hidden :].any() and not is_converted:
            message = f"{readout} has so high a threshold that Rockpool scales its weights down, "
            hint = "`nir run` with --like, to see what that does"
            yield Problem(readout, message + "but not its v_leak", hint, Outcome.WARNING, "v_leak")

    def _losses(self, floats: Network, integers: Network) -> Iterator[Problem]:
        """Yield what the steps drop or ruin without an error."""

        def damage(path: str, what: str, field: str, hint: str | None = None) -> Problem:
            return Problem(path, f"{path} {what}", hint, Outcome.DAMAGED, field)

        for path, source, target in self.wiring.connections:
            if "bias" in self._nodes[path].node.specs and self._read(path, "bias").any():
                yield damage(path, "has a bias, which Rockpool's mapper leaves out", "bias")
            block = floats.rows[source], floats.columns[target]
            before, after = (np.count_nonzero(each.weights[block]) for each in (floats, integers))
            self.zero_weights[path] = int(before - after)
            if before and not after:
                hint = f"weights of similar size into {target}, or `nir remove` for these"
                yield damage(path, "has weights that all round to 0", "weight", hint)
        for path, place in floats.columns.items():
            if path != self.wiring.readout and floats.bias[place].any():
                what = "has a v_leak, which Rockpool's configuration leaves out in a hidden layer"
                yield damage(path, what, "v_leak")
            if is_zero := _share(integers.threshold[place] == 0):
                what = f"has a threshold that rounds to 0 in {is_zero}, which then fire with no "
                yield damage(
                    path, what + "input: its weights are too large beside it", "v_threshold"
                )
            is_fed = floats.weights[:, place].any(axis=0)
            if is_deaf := _share(is_fed & (integers.synapse_shift[place] == 0)):
                what = f"receives nothing in {is_deaf}: with a tau_syn under 1.41 time steps, "
                yield damage(path, what + "the current is gone before it is used", "tau_syn")

    def _configured(self, integers: Network) -> Network:
        """Return what reaches the chip. The hidden bias is lost on the way."""
        weights, bias = integers.weights.astype(np.int16), integers.bias.copy()
        inputs, hidden = integers.inputs, integers.hidden
        bias[:hidden] = 0
        if (most := self.chip.most("input-neurons")) is not None:
            weights[:inputs, most:] = 0
        if "readout-sources-last" in self.chip.mapper_quirks:
            (last,) = (c.source for c in self.wiring.connections if c.target == self.wiring.readout)
            kept = weights[integers.rows[last], hidden:].copy()
            kept = kept[-(self.chip.most("readout-sources") or len(kept)) :]
            weights[:, hidden:] = 0
            weights[-len(kept) :, hidden:] = kept
        return replace(
            integers,
            weights=weights,
            threshold=integers.threshold.astype(np.int32),
            bias=bias.astype(np.int32),
            synapse_shift=integers.synapse_shift.astype(np.int32),
            membrane_shift=integers.membrane_shift.astype(np.int32),
        )


def _places(sizes: dict[str, int]) -> dict[str, slice]:
    """Return the place of each part, when they are laid end to end."""
    ends = pairwise(accumulate(sizes.values(), initial=0))
    return {path: slice(*each) for path, each in zip(sizes, ends, strict=True)}


def _share(flags: Array) -> str:
    """Return words such as "3 of its 8 neurons", or "" if no flag is set."""
    count = np.count_nonzero(flags)
    return f"{count:,} of its {len(flags):,} neurons" if count else ""

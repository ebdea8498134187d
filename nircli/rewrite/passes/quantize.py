"""`nir quantize`: the weights into each neuron layer, on one even grid."""

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite, sqrt
from numbers import Integral

import numpy as np

from nircli import progress
from nircli.circuit.circuit import lower
from nircli.compare.tensors.grid import GridTensor
from nircli.equivalence.factors import lacks_an_entry
from nircli.equivalence.units import takes_unit
from nircli.equivalence.weight_groups import WeightGroup, weight_groups
from nircli.errors import NirError, listing
from nircli.frameworks.reading import Reading, ReadingOptions, reading_of
from nircli.model.blocks import Slices, boxes, in_parallel
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.names import prefixes
from nircli.model.ops import SetFields
from nircli.model.primitives import Extent, Family, Role
from nircli.model.selectors import select
from nircli.model.summary import is_filled_with
from nircli.model.tensor import Array, Tensor
from nircli.rewrite.draft import drafting
from nircli.rewrite.edit import Edit, Refusal, RemarkKind
from nircli.rewrite.passes.scaling import times
from nircli.rewrite.portability import importers_that_run, reading_to_keep
from nircli.rules.checked_model import CheckedModel

# Rounded weights are kept as small integers, up to this many bytes. The rest are rounded again
# whenever they are read.
_MOST_KEPT_BYTES = 128 << 20

# New fields for some nodes, by path.
_Fields = dict[str, dict[str, Tensor]]


def quantize(root: Graph, bits: int, selectors: Sequence[str] = (), integers: bool = False) -> Edit:
    if not isinstance(bits, Integral) or not 2 <= bits <= 32:
        raise NirError(f"--bits cannot be {bits}", hint="a whole number from 2 to 32")
    chosen = {path for selector in selectors or ["/"] for path in select(root, selector)}
    with drafting(root, "quantize the weights") as draft:
        _refuse_types_without_a_rule(root)
        fixed, trained = CheckedModel(root).fixed, reading_to_keep(root)
        groups = [
            group
            for group in weight_groups(fixed, trained.framework)
            if any(not chosen.isdisjoint(("", *prefixes(path))) for path in group.members)
        ]
        if not groups:
            raise Refusal("there are no weights to quantize", hint="a layer with weights into it")
        weights = {path: root[path].fields["weight"] for group in groups for path in group.weights}
        with progress.task("Quantizing", 2 * sum(each.nbytes for each in weights.values())):
            top = 2 ** (bits - 1) - 1
            steps = {
                g: max(_largest(p, weights[p]) for p in g.weights) / top or 1.0 for g in groups
            }
            obstacles = _obstacles_to_integers(fixed, trained, steps) if integers else {}
            rounder = _Rounder(bits)
            for group, step in steps.items():
                is_whole = integers and group not in obstacles
                rounded, error = rounder.round([weights[p] for p in group.weights], step, is_whole)
                for path, tensor in zip(group.weights, rounded, strict=True):
                    draft.apply(SetFields(path, {"weight": tensor}))
                said = [f"step {step:.4g}", f"error {error:.2%}"]
                if is_whole:
                    scaled = _in_steps(root, group, step)
                    draft.apply(*(SetFields(path, fields) for path, fields in scaled.items()))
                    said += _not_whole(scaled)
                elif integers:
                    said.append(f"no whole numbers: {obstacles[group]}")
                draft.note(RemarkKind.QUANTIZED, _title(group), said)
        return draft.edit()


def _refuse_types_without_a_rule(root: Graph) -> None:
    for path, node in root.walk():
        if not isinstance(node, Graph) and lacks_an_entry(node):
            cause = f"{path}: nir has no rule for what a {node.type} computes"
            raise Refusal(cause, hint="a model without it")


def _title(group: WeightGroup) -> str:
    weights = listing(group.weights, 4)
    return f"{weights} into {listing(group.layers, 4)}" if group.layers else weights


def _largest(path: str, weight: Tensor) -> float:
    def in_box(box: Slices) -> float:
        values = weight.read(box)
        return float(np.abs([float(values.min()), float(values.max())]).max())

    if weight.is_numeric:
        found = list(in_parallel(in_box, boxes(weight.shape, weight.chunks)))
        if all(map(isfinite, found)):
            return max(found, default=0)
    raise Refusal(f"the weights of {path} are not all finite numbers", hint="`nir check` on it")


class _Rounder:
    def __init__(self, bits: int) -> None:
        self._bits, self._room = bits, _MOST_KEPT_BYTES
        self._level_type = np.min_scalar_type(-(2 ** (bits - 1)))

    def round(
        self, weights: list[Tensor], step: float, is_whole: bool
    ) -> tuple[list[Tensor], float]:
        """Return the weights on the grid, and their error relative to their norm."""
        rounded: list[Tensor] = []
        error = norm = 0.0
        for weight in weights:
            levels = None
            if (nbytes := weight.size * self._level_type.itemsize) <= self._room:
                self._room -= nbytes
                levels = np.empty(weight.shape, self._level_type)
            for block_error, block_norm in _round_blocks(weight, step, levels):
                error, norm = error + block_error, norm + block_norm
            dtype = "float64" if self._bits > 24 or weight.dtype == "float64" else "float32"
            rounded.append(GridTensor(weight, step, is_whole, dtype, levels))
        return rounded, sqrt(error / (norm or 1))


def _round_blocks(
    weight: Tensor, step: float, levels: Array | None
) -> Iterator[tuple[float, float]]:
    """Fill in `levels`, and yield each block's sum of squared errors and of squared weights."""

    def in_box(box: Slices) -> tuple[float, float]:
        exact = np.divide(weight.read(box), step, dtype=np.float64)
        nearest = np.rint(exact)
        if levels is not None:
            levels[box] = nearest
        errors = exact - nearest
        return float(np.vdot(errors, errors)), float(np.vdot(exact, exact))

    return in_parallel(in_box, boxes(weight.shape, weight.chunks))


def _in_steps(root: Graph, group: WeightGroup, step: float) -> _Fields:
    """Return the fields that make up for weights that are counted in steps."""
    found: _Fields = {}
    for path in group.weights + group.layers:
        node = root[path]
        if node.is_a(Family.NEURON) and not node.is_a(Family.SPIKING):
            # Its voltage is its output, and so must keep its unit.
            found[path] = {"r": times(node.fields["r"], np.asarray(step))}
            continue
        found[path] = {
            name: times(node.fields[name], np.asarray(1 / step))
            for name, spec in node.specs.items()
            if spec.role is Role.VOLTAGE or spec.extent is Extent.EACH_OUTPUT
            if name in node.fields and not is_filled_with(node.fields[name], 0)
        }
    return found


def _not_whole(scaled: _Fields) -> list[str]:
    """Return a remark on the biases and voltages that are not whole numbers, if there are any."""
    names = []
    for path, fields in scaled.items():
        for name, tensor in fields.items():
            if name != "r" and any((block != np.rint(block)).any() for block in tensor.blocks()):
                names.append(f"{path} {name}")
    return [f"not whole: {listing(names, 4)}"] if names else []


def _obstacles_to_integers(
    fixed: Graph, trained: Reading, steps: Mapping[WeightGroup, float]
) -> dict[WeightGroup, str]:
    """Return why a group's step cannot move into its layers, for each group where it cannot.

    It must make no difference to the model as it was trained, nor to an importer that runs it.
    """
    if lower(fixed).loose_edges:
        return dict.fromkeys(steps, "some edges name no node (`nir fix` first)")
    found = {
        group: "it has no neuron layer of its own that could be scaled to match"
        for group in steps
        if not (group.is_closed and group.layers)
    }
    closed = {group: step for group, step in steps.items() if group not in found}
    ops = [
        SetFields(path, fields)
        for group, step in closed.items()
        for path, fields in _in_steps(fixed, group, step).items()
    ]
    old, new = lower(fixed), lower(apply(fixed, ops))
    readings = {"as it was trained": trained}
    for importer in importers_that_run(fixed):
        readings[f"in {importer.title}"] = reading_of(fixed, ReadingOptions(like=importer))
    for place, reading in readings.items():
        wired_so = {g.members for g in weight_groups(fixed, reading.framework) if g.is_closed}
        for group, step in closed.items():
            for path in group.layers:
                is_neuron = path in old.resolved and fixed[path].is_a(Family.NEURON)
                is_changed = is_neuron and not takes_unit(old, new, path, step, reading)
                if is_changed or group.members not in wired_so:
                    found.setdefault(group, f"they would change what {path} computes {place}")
    return found

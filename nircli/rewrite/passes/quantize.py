"""`nir quantize`: the weights into each neuron layer, on one even grid."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite, sqrt
from numbers import Integral

import numpy as np

from nircli import progress
from nircli.circuit.circuit import Circuit, lower
from nircli.compare.tensors.grid import GridTensor
from nircli.equivalence.factors import is_linear, lacks_an_entry
from nircli.equivalence.units import takes_unit
from nircli.errors import NirError, listing
from nircli.frameworks.reading import Reading, ReadingOptions, reading_of
from nircli.model.blocks import Slices, boxes, in_parallel
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.names import prefixes
from nircli.model.node import Node
from nircli.model.ops import SetFields
from nircli.model.primitives import Extent, Family, Role
from nircli.model.resolve import is_sound
from nircli.model.selectors import select
from nircli.model.summary import is_filled_with
from nircli.model.tensor import Array, Tensor
from nircli.rewrite.draft import drafting
from nircli.rewrite.edit import Edit, Refusal, RemarkKind
from nircli.rewrite.passes.scaling import times
from nircli.rewrite.portability import importers_that_run
from nircli.rules.checked_model import CheckedModel

# Rounded weights are kept as small integers, up to this many bytes. The rest are rounded again
# whenever they are read.
_MOST_KEPT_BYTES = 128 << 20

# New fields for some nodes, by path.
_Fields = dict[str, dict[str, Tensor]]


@dataclass(eq=False)
class _Group:
    """Weight nodes that share a grid, and the layers that they feed.

    It `is_closed` if those layers take nothing else, and the weights feed nothing else.
    """

    weights: list[str] = field(default_factory=list)
    layers: list[str] = field(default_factory=list)
    is_closed: bool = True

    @property
    def title(self) -> str:
        weights = listing(self.weights, 4)
        return f"{weights} into {listing(self.layers, 4)}" if self.layers else weights


def quantize(root: Graph, bits: int, selectors: Sequence[str] = (), integers: bool = False) -> Edit:
    if not isinstance(bits, Integral) or not 2 <= bits <= 32:
        raise NirError(f"--bits cannot be {bits}", hint="a whole number from 2 to 32")
    chosen = {path for selector in selectors or ["/"] for path in select(root, selector)}
    with drafting(root, "quantize the weights") as draft:
        groups = [
            group
            for group in _groups(lower(root))
            if any(not chosen.isdisjoint(("", *prefixes(p))) for p in group.weights + group.layers)
        ]
        if not groups:
            raise Refusal("there are no weights to quantize", hint="a layer with weights into it")
        weights = {path: root[path].fields["weight"] for group in groups for path in group.weights}
        with progress.task("Quantizing", 2 * sum(each.nbytes for each in weights.values())):
            top = 2 ** (bits - 1) - 1
            steps = {
                g: max(_largest(p, weights[p]) for p in g.weights) / top or 1.0 for g in groups
            }
            obstacles = _obstacles_to_integers(root, steps) if integers else {}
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
                draft.note(RemarkKind.QUANTIZED, group.title, said)
        return draft.edit()


def _groups(circuit: Circuit) -> list[_Group]:
    for path, node in circuit.nodes.items():
        if lacks_an_entry(node):
            cause = f"{path}: nir has no rule for what a {node.type} computes"
            raise Refusal(cause, hint="a model without it")
    group_of = {
        path: _Group([path])
        for path, node in circuit.nodes.items()
        if node.is_a(Family.WEIGHTS) and "weight" in node.fields
    }
    # The other nodes pass a signal on in its unit.
    ports = {*circuit.inputs, *circuit.outputs}
    ends = {
        path: node
        for path, node in circuit.nodes.items()
        if path in ports or node.is_a(Family.WEIGHTS) or not is_linear(node)
    }
    for path, node in ends.items():
        sources = _nearest_before(circuit, path, ends)
        groups = list(dict.fromkeys(group_of[p] for p in sources if p in group_of))
        is_layer = (node.is_a(Family.NEURON) or node.is_a(Family.SPIKING)) and is_sound(node)
        if is_layer and groups:
            joined = _Group(
                [p for group in groups for p in group.weights],
                [p for group in groups for p in group.layers] + [path],
                all(group.is_closed for group in groups) and all(p in group_of for p in sources),
            )
            group_of |= dict.fromkeys(joined.weights, joined)
        else:
            for group in groups:
                group.is_closed = False
    return list(dict.fromkeys(group_of.values()))


def _nearest_before(circuit: Circuit, path: str, ends: Mapping[str, Node]) -> list[str]:
    """Return the `ends` from which a signal comes to this node without passing another."""
    passed = list(dict.fromkeys(circuit.producers[path]))
    for current in passed:
        if current not in ends:
            passed += [p for p in dict.fromkeys(circuit.producers[current]) if p not in passed]
    return [each for each in passed if each in ends]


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


def _in_steps(root: Graph, group: _Group, step: float) -> _Fields:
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


def _obstacles_to_integers(root: Graph, steps: Mapping[_Group, float]) -> dict[_Group, str]:
    """Return why a group's step cannot move into its layers, for each group where it cannot.

    It must make no difference to the model as it was trained, nor to an importer that runs it.
    """
    found = {
        group: "no layer of its own can take the step"
        for group in steps
        if not (group.is_closed and group.layers)
    }
    closed = {group: step for group, step in steps.items() if group not in found}
    readings: dict[str, Reading] = {"as it was trained": reading_of(root)}
    for importer in importers_that_run(root):
        readings[f"in {importer.title}"] = reading_of(root, ReadingOptions(like=importer))
    ops = [
        SetFields(path, fields)
        for group, step in closed.items()
        for path, fields in _in_steps(root, group, step).items()
    ]
    old, new = (lower(CheckedModel(graph).fixed) for graph in (root, apply(root, ops)))
    for group, step in closed.items():
        neurons = [p for p in group.layers if p in old.resolved and root[p].is_a(Family.NEURON)]
        for place, reading in readings.items():
            if changed := [p for p in neurons if not takes_unit(old, new, p, step, reading)]:
                found[group] = f"they would change what {changed[0]} computes {place}"
                break
    return found

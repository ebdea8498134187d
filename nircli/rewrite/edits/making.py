"""New nodes: of a named type, from another model, or a port for a cut edge."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from nircli.errors import NirError, listing, suggest
from nircli.model.blocks import Shape
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.primitives import FIELDS, GRAPH, PRIMITIVES, Family, Primitive
from nircli.model.resolve import missing_fields
from nircli.model.shape_rules import inferred_field
from nircli.model.shapes import NodeShapes
from nircli.model.summary import is_filled_with
from nircli.model.tensor import ArrayTensor, Tensor
from nircli.rewrite.assigning.fields import check_field, with_fields
from nircli.rewrite.assigning.values import Value, as_value
from nircli.rewrite.draft import Draft
from nircli.rewrite.edit import Refusal, RemarkKind

_SNNTORCH_NAMES = {"Leaky": "LIF", "Synaptic": "CubaLIF"}


def primitive_named(name: str) -> Primitive:
    if name == GRAPH:
        raise NirError("--type cannot make a subgraph", hint="`nir nest`, or --from FILE")
    if name not in PRIMITIVES:
        hint = _SNNTORCH_NAMES.get(name) or suggest(name, (k for k in PRIMITIVES if k != GRAPH))
        raise NirError(f"'{name}' is not a type of node", hint=hint)
    return PRIMITIVES[name]


def port(kind: str, shape: Shape | None) -> Node:
    """Make an Input or Output. An unknown shape is stored empty, as exporters store it."""
    return Node(kind, {"shape": ArrayTensor(np.array(shape or (), "int64"))})


def port_name(kind: str, source: str, is_only_port: bool) -> str:
    """Name a port after the node before the cut, so that `compose` can match the two sides."""
    return kind.lower() if is_only_port else f"{kind.lower()}_{source.replace('/', '.')}"


def signal_name(kind: str, name: str) -> str:
    """The reverse of `port_name`."""
    return name.removeprefix(f"{kind.lower()}_")


def retyped(
    draft: Draft, path: str, old: Node, new: Primitive, values: Mapping[str, Value], at: NodeShapes
) -> Node:
    """Return `old` as another primitive. Extra fields stay, unless `old` has an unknown type."""
    if old.type == new.name:
        return with_fields(old, values, at)
    old_specs = old.specs
    crosses_leak = _is_leak_gained_or_lost(old, new)
    names: dict[str, str] = {}
    for name in old.fields:
        alias = FIELDS[name].alias if name in FIELDS else None
        if name in new.fields:
            names[name] = name
        elif alias and alias in new.fields and alias not in old.fields:
            names[name] = alias
        elif name not in old_specs and (old.primitive or name.startswith("metadata/")):
            names[name] = name
    # A setting for two axes says nothing about one, and a kernel is not a matrix.
    if old.primitive and old.primitive.spatial_axes != new.spatial_axes:
        names = {name: to for name, to in names.items() if name not in old_specs}
    fields = {to: old.fields[name] for name, to in names.items()}
    attributes = {
        (names.get(owner, owner), name): value
        for (owner, name), value in old.attributes.items()
        if owner in names or owner not in old.fields
    }
    node = Node(new.name, fields, attributes, old.empty_groups, old.origin)
    if crosses_leak and "r" not in values:
        why = "r does not carry over: it is a resistance in a leaky neuron, and a gain in others"
        _refuse_missing(replace(node, fields=_without(fields, "r")), values, why)
    moved = (f"{name} as {to}" for name, to in names.items() if name != to and to not in values)
    draft.note(RemarkKind.CARRIED, path, moved)
    draft.note(RemarkKind.DROPPED, path, (name for name in old.fields if name not in names))
    return completed(draft, path, node, values, at)


def _is_leak_gained_or_lost(old: Node, new: Primitive) -> bool:
    are_neurons = old.is_a(Family.NEURON) and Family.NEURON in new.families
    return are_neurons and old.is_a(Family.LEAKY) != (Family.LEAKY in new.families)


def _without(fields: Mapping[str, Tensor], unwanted: str) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in fields.items() if name != unwanted}


def completed(
    draft: Draft, path: str, node: Node, values: Mapping[str, Value], at: NodeShapes
) -> Node:
    """Return a new node with `values` set. Refuse it if a required field is missing."""
    _refuse_missing(node, values)
    given = {*node.fields, *values}
    absent = {name: spec for name, spec in node.specs.items() if name not in given}
    # Upstream cannot read a convolution without its `input_shape`.
    inferred = {
        name: as_value(name, list(shape))
        for name, spec in absent.items()
        if spec.is_inferable and (shape := inferred_field(node, at.input))
    }
    defaults = (f"{f} = {spec.default}" for f, spec in absent.items() if spec.default is not None)
    draft.note(RemarkKind.DEFAULTED, path, defaults)
    return with_fields(node, {**inferred, **values}, at)


def _refuse_missing(node: Node, values: Mapping[str, Value], *why: str) -> None:
    for name in values:
        check_field(node, name)
    if missing := [name for name in missing_fields(node) if name not in values]:
        flags = " ".join(f"--set {name}=VALUE" for name in missing)
        raise Refusal(f"{node.type} needs {listing(missing)}", *why, hint=flags)


def imported(draft: Draft, path: str, node: Node) -> Node:
    """Prepare a node from another model. That model's root becomes a subgraph, or a plain node."""
    if isinstance(node, Graph):
        own = Node(node.type, node.fields, node.attributes, node.empty_groups)
        node = own if node.is_bare else replace(node, envelope=None)
    if not draft.spells_out_resets:
        node = _without_zero_resets(draft, path, node)
    return draft.ids.admit(node)


def _without_zero_resets(draft: Draft, path: str, node: Node) -> Node:
    """Drop each `v_reset` of 0, since the file may be meant for `nir` 1.0.4, which refuses it."""
    if isinstance(node, Graph):
        inside = {
            name: _without_zero_resets(draft, f"{path}/{name}", inner)
            for name, inner in node.nodes.items()
        }
        return replace(node, nodes=inside)
    reset = node.fields.get("v_reset")
    if reset is None or "v_reset" not in node.specs or not is_filled_with(reset, 0):
        return node
    draft.note(RemarkKind.UNSPELLED, path, ["v_reset = 0"])
    return replace(node, fields=_without(node.fields, "v_reset"))

"""Predicting whether upstream's `nir.read` 1.0.8 refuses a model, without importing it.

A refusal's `rule` names the rule of `nir check` that reports the same fault.
"""

from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, replace

from nircli.importers.wiring import loose_ends
from nircli.model.blocks import Shape
from nircli.model.graph import Graph
from nircli.model.names import bracketed, join, named
from nircli.model.node import Node
from nircli.model.ops import Rename
from nircli.model.primitives import INPUT, OUTPUT, ShapeRule
from nircli.model.resolve import is_sound
from nircli.model.shape_rules import declared_shape
from nircli.model.shapes import NodeShapes, infer_shapes
from nircli.rules.finding import Finding, Level
from nircli.rules.upstream.nodes import Refused, given_for, own_shapes

VALID = "upstream-rejects"
_FLATTEN_IT = "`nir flatten`"
_UNCHECKED = "`nir.read(path, type_check=False)`, since the mistake here is that reader's"


def refusals(root: Graph) -> list[Finding]:
    """Every reason for which `nir.read` would refuse the model. No values are read."""
    if root.is_bare:
        reason = f"it holds a bare {root.type}, and no graph"
        return [refusal("", reason, "export it inside a graph (`nir.NIRGraph.from_list`)")]
    return list(_Reading(infer_shapes(root)).level("", root))


def node_refusals(root: Graph) -> Iterator[Finding]:
    """The reasons that need no look at edges, which hold for releases that check no shapes."""
    for path, node in {"": root, **dict(root.walk())}.items():
        yield from _built(path, node)
    for path, level in root.levels():
        yield from _slashed(path, level)


def with_refusal_noted(found: list[Finding], root: Graph) -> list[Finding]:
    """Add to the warning that is its cause that `nir.read` refuses a file with no errors."""
    if not found or found[0].level is Level.ERROR or any(f.rule == VALID for f in found):
        return found
    blamed = {each.rule for each in refusals(root)}
    if "shape-mismatch" in blamed:  # to upstream; with no error here, it is one of these
        blamed |= {"batch-axis", "scalar-field"}
    cause = next((each for each in found if each.rule in blamed), None)
    remark = "; nir.read 1.0.8 refuses the file as it is"
    return [replace(f, message=f.message + remark) if f is cause else f for f in found]


def refusal(
    path: str, reason: str, hint: str, rule_name: str = VALID, field: str | None = None
) -> Finding:
    message = f"nir.read refuses {path or 'the file'}: {reason}"
    return Finding(
        path, message, hint, field=field, rule=rule_name, level=Level.WARNING, detail=reason
    )


def _blame(path: str, node: Node, refused: Refused) -> Finding:
    primitive, field = node.primitive, refused.field
    if primitive is None:
        rule_name = "unknown-type"
    elif field and field not in primitive.fields:
        rule_name = "unknown-field"
    elif not is_sound(node):
        rule_name = "field-shape" if field in node.fields else "missing-field"
    elif field and primitive.rule is ShapeRule.ELEMENTWISE:
        rule_name = "scalar-field"
    else:
        is_misfed = not field and node.rule in (ShapeRule.FLATTEN, ShapeRule.POOLING)
        rule_name = "shape-mismatch" if is_misfed else VALID
    hint = f"export {field} in that form" if field else "`nir check`"
    return refusal(path, refused.reason, hint, rule_name, field)


@dataclass
class _Assumed:
    """A shape as upstream computes it, and the node at which that computation began."""

    shape: Shape
    origin: str


_InAndOut = tuple[_Assumed | None, _Assumed | None]


def _built(path: str, node: Node) -> Generator[Finding, None, _InAndOut | None]:
    try:
        taken, given = own_shapes(node)
    except Refused as refused:
        yield _blame(path, node, refused)
        return None
    return (
        (None, None)
        if taken is None or given is None
        else (_Assumed(taken, path), _Assumed(given, path))
    )


def _slashed(path: str, level: Graph) -> Iterator[Finding]:
    spellings = Counter(name.replace("/", ".") for name in level.nodes)
    for name in level.order:
        if "/" in name:
            dotted = name.replace("/", ".")
            found = refusal(join(path, name), "its name has a / in it", "`nir rename`")
            is_free = dotted not in level.users and spellings[dotted] == 1
            repair = Rename(path, {name: dotted})
            yield (
                replace(found, hint=f"renames it to {dotted}", repair=repair) if is_free else found
            )


def _wiring_rule(level: Graph) -> str:
    if len(level.users) > len(level.nodes):
        return "dangling-edge"
    return VALID if level.inputs and level.outputs else "missing-port"


class _Reading:
    def __init__(self, true_shapes: Mapping[str, NodeShapes]) -> None:
        self.true_shapes = true_shapes
        self.nodes: dict[str, Node] = {}
        # A node that is refused has no entry, and nothing more is said of its edges.
        self.sides: dict[str, _InAndOut] = {}

    def level(self, path: str, level: Graph) -> Iterator[Finding]:
        yield from _built(path, level)
        yield from _slashed(path, level)
        for name in level.order:
            inner = join(path, name)
            node = self.nodes[inner] = level.nodes[name]
            if isinstance(node, Graph):
                yield from self.level(inner, node)
                yield from self._subgraph(inner, node, level, name)
            elif sides := (yield from _built(inner, node)):
                self.sides[inner] = sides
        yield from self._wiring(path, level)
        yield from self._carry(path, level)
        for source, target in sorted(set(level.edges)):
            yield from self._compare(join(path, source), join(path, target))

    def _wiring(self, path: str, level: Graph) -> Iterator[Finding]:
        for (source, target), count in sorted(Counter(level.edges).items()):
            is_dangling = source not in level.nodes or target not in level.nodes
            if is_dangling or count > 1:
                what = "names no node" if is_dangling else "is stored more than once"
                edge = join(path, source), join(path, target)
                name = "dangling-edge" if is_dangling else "duplicate-edge"
                found = refusal(path, f"the edge {edge[0]} → {edge[1]} {what}", "`nir check`", name)
                yield replace(found, edge=edge)
        if not level.nodes:
            return
        name = _wiring_rule(level)
        if not any(level.users[n] or level.nodes[n].type != INPUT for n in loose_ends(level)[0]):
            yield refusal(path, "no edge leaves an Input", "connect an Input", name)
        elif all(level.users[n] for n in level.nodes):
            yield refusal(path, "it needs an Output that feeds nothing", "add one", name)

    def _subgraph(self, path: str, graph: Graph, outer: Graph, name: str) -> Iterator[Finding]:
        inputs, outputs = loose_ends(graph)
        rule_name = _wiring_rule(graph)
        if len(inputs) != 1 or len(outputs) != 1:
            counts = f"{len(inputs)} and {len(outputs)}, loose ends included"
            reason = f"it needs a subgraph to have one Input and one Output, not {counts}"
            yield refusal(path, reason, _FLATTEN_IT, rule_name)
            return
        wants_output = not outer.users[name] or any(
            user in outer.nodes and _waits(outer.nodes[user]) for user in outer.users[name]
        )
        ends = (not outer.producers[name], INPUT, inputs[0]), (wants_output, OUTPUT, outputs[0])
        for wanted, kind, port in ends:
            if wanted and (port != kind.lower() or graph.nodes[port].type != kind):
                reason = f"in this place it needs the subgraph's {kind} to be named {kind.lower()}"
                yield refusal(path, reason, f"`nir rename`, or {_FLATTEN_IT}", rule_name)
                return
        first, last = self.sides.get(join(path, *inputs)), self.sides.get(join(path, *outputs))
        if first and last and first[0] and last[1]:
            self.sides[path] = first[0], last[1]

    def _carry(self, path: str, level: Graph) -> Iterator[Finding]:
        """Pools and Flattens take their shapes from their producers, starting at the Inputs."""
        reached = loose_ends(level)[0]
        seen = set(reached)
        for name in reached:
            sides = self.sides.get(join(path, name))
            for user in sorted(set(level.users[name]) - seen):
                seen.add(user)
                reached.append(user)
                if self.sides.get(inner := join(path, user)) == (None, None):
                    del self.sides[inner]
                    if sides and sides[1]:
                        yield from self._derive(inner, sides[1])
        if _wiring_rule(level) != "dangling-edge":
            for name in level.order:
                if self.sides.get(join(path, name)) == (None, None):
                    reason = "it cannot infer its shape, since no Input leads to it"
                    yield refusal(join(path, name), reason, "connect it, or `nir remove`")

    def _derive(self, path: str, arriving: _Assumed) -> Iterator[Finding]:
        is_true = arriving.shape == self.true_shapes[path].input
        try:
            given = given_for(self.nodes[path], arriving.shape)
        except Refused as refused:
            found = _blame(path, self.nodes[path], refused)
            yield found if is_true else replace(found, rule="shape-mismatch")
        else:
            self.sides[path] = arriving, _Assumed(given, path if is_true else arriving.origin)

    def _compare(self, source: str, target: str) -> Iterator[Finding]:
        given = self.sides.get(source, (None, None))[1]
        taken = self.sides.get(target, (None, None))[0]
        if given is None or taken is None or given.shape == taken.shape:
            return
        truth = self.true_shapes[source].output
        culprit = (taken if given.shape == truth else given).origin
        node = self.nodes[culprit]
        reason = f"it has {source} give {bracketed(given.shape)}"
        reason += f" and {named(target)} take {bracketed(taken.shape)}"
        agree = truth is not None and truth == self.true_shapes[target].input
        if agree and is_sound(node) and not node.keeps_shape and not has_placeholder(node):
            # The reader checks a subgraph's shapes even when it is told not to.
            hint = f"{_FLATTEN_IT}, then {_UNCHECKED}" if "/" in target else _UNCHECKED
            if len(self.true_shapes[culprit].input or ()) == 2 and node.rule is ShapeRule.POOLING:
                hint = f"export the neurons before {culprit} with their channel axis"
            found = refusal(culprit, f"{reason}, {_mistake(node, culprit)}", hint)
            yield replace(found, edge=(source, target), cause=culprit)
        else:
            found = refusal(target, reason, "`nir check`", "shape-mismatch")
            yield replace(found, edge=(source, target))


def has_placeholder(node: Node) -> bool:
    return node.inferable in node.fields and not declared_shape(node, node.inferable or "")


def _waits(node: Node) -> bool:
    """Whether upstream leaves this node's shapes open until it follows an edge to it."""
    is_open_flatten = node.rule is ShapeRule.FLATTEN and "input_type" not in node.fields
    return is_open_flatten or node.rule is ShapeRule.POOLING


def _mistake(node: Node, path: str) -> str:
    if node.rule is not ShapeRule.CONVOLUTION:
        return f"because it takes every axis of {path} but the first to be spatial"
    if (groups := node.integers("groups")) and groups != (1,):
        return f"because it ignores that {path} has {groups[0]} groups"
    return f"because it takes the {bracketed(node.fields['weight'].shape[2:])} kernel to be square"

"""Replace a node, or insert a new one after it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nircli.errors import NirError, listing, suggest
from nircli.model.blocks import Shape
from nircli.model.editable import EditableGraph
from nircli.model.graph import Graph
from nircli.model.names import join, path_text
from nircli.model.node import Node
from nircli.model.ops import AddEdge, MoveUses, PutNode, SetContents
from nircli.model.primitives import OUTPUT, PORTS
from nircli.model.shapes import NodeShapes
from nircli.rewrite.assigning.arithmetic import Adjustment
from nircli.rewrite.assigning.fields import check_field, with_fields
from nircli.rewrite.assigning.values import Value, Values, as_value
from nircli.rewrite.draft import Draft, drafting, not_a_node
from nircli.rewrite.edit import Edit, Refusal, RemarkKind
from nircli.rewrite.edits.making import completed, imported, primitive_named, retyped
from nircli.rewrite.edits.selecting import check_name, chosen_nodes, one_node, outermost

_NO_PLACE = NodeShapes(None, None, None)


@dataclass(frozen=True)
class Replacement:
    """What a node should become. `fields` are set last, after `type` or `source` is applied."""

    fields: Values = field(default_factory=dict)
    type: str | None = None
    source: Graph | None = None
    source_node: str | None = None

    def __post_init__(self) -> None:
        if self.type is not None and self.source is not None:
            raise NirError("--type and --from contradict each other", hint="one of them")
        if self.source_node is not None and self.source is None:
            raise NirError("--from-node needs a file to look in", hint="--from OTHER.nir")

    @property
    def is_new_node(self) -> bool:
        """Whether it gives a type or a node, and not only fields."""
        return self.type is not None or self.source is not None

    def values(self) -> dict[str, Value]:
        """The fields that are set with a plain `=`."""
        return {
            name: as_value(name, given)
            for name, given in self.fields.items()
            if not isinstance(given, Adjustment)
        }

    def adjusted(self, node: Node, place: NodeShapes) -> Node:
        """Return the node with `*=`, `/=`, `+=` and `-=` applied."""
        for name, given in self.fields.items():
            if isinstance(given, Adjustment):
                check_field(node, name)
                node = with_fields(node, {name: Value(given.applied(node, name), True)}, place)
        return node


def replace_nodes(root: Graph, selector: str, wanted: Replacement, every: bool = False) -> Edit:
    if not wanted.fields and not wanted.is_new_node:
        raise NirError("replace needs a change to make", hint="--set, --type or --from")
    paths = chosen_nodes(root, selector, every)
    if wanted.is_new_node:
        paths = outermost(root, paths)
    with drafting(root, f"replace {listing([path_text(path) for path in paths], 4)}") as draft:
        values = wanted.values()
        for path in paths:
            try:
                node = _replaced(draft, path, wanted, values)
                node = wanted.adjusted(node, draft.shapes.get(path, _NO_PLACE))
            except Refusal as refusal:
                raise refusal.of(f"replace {path_text(path)}", root) from None
            _note_conversions(draft, path, node, values)
            if path and wanted.is_new_node:
                draft.apply(PutNode(*root.split(path), node))
            else:
                draft.apply(SetContents(path, node))
        return draft.edit()


def _replaced(draft: Draft, path: str, wanted: Replacement, values: Mapping[str, Value]) -> Node:
    old, at = draft.before[path], draft.shapes.get(path, _NO_PLACE)
    if not wanted.is_new_node:
        return with_fields(old, values, at)
    if not path and not draft.before.is_bare:
        raise not_a_node()
    if wanted.type is not None:
        return retyped(draft, path, old, primitive_named(wanted.type), values, at)
    node = imported(draft, path, _source_node(wanted, path))
    if not path and isinstance(node, Graph):
        raise Refusal("the file holds one node, not a graph", hint="--from-node with a primitive")
    return with_fields(node, values, at)


def insert_node(root: Graph, after: str, name: str, wanted: Replacement) -> Edit:
    if not wanted.is_new_node:
        raise NirError("insert needs a node to insert", hint="--type with --set, or --from")
    producer = one_node(root, after)
    with drafting(root, f"insert {name} after {path_text(producer)}") as draft:
        level, producer_name = draft.place(producer)
        if root[producer].type == OUTPUT:
            feeding = [join(level.path, each) for each in level.producers(producer_name)]
            hint = f"--after {feeding[0]}" if feeding else "--after another node"
            raise Refusal(f"{producer} is an Output, and nothing follows one", hint=hint)
        check_name(level, name)
        path = join(level.path, name)
        shape = _signal_after(draft, level, producer_name)
        at = NodeShapes(shape, shape, shape)
        values = wanted.values()
        new = imported(draft, path, _source_node(wanted, path)) if wanted.type is None else None
        if (new.type if new else wanted.type) in PORTS:
            raise Refusal(
                "a port cannot stand between two nodes", hint="`nir extract`, to cut the model"
            )
        if new is None:
            blank = Node(primitive_named(str(wanted.type)).name)
            node = draft.ids.admit(completed(draft, path, blank, values, at))
        else:
            node = with_fields(new, values, at)
        node = wanted.adjusted(node, at)
        _note_conversions(draft, path, node, values)
        draft.apply(PutNode(level.path, name, node), AddEdge(level.path, producer_name, name))
        draft.apply(MoveUses(level.path, producer_name, [name], spare={name}))
        return draft.edit()


def _signal_after(draft: Draft, level: EditableGraph, name: str) -> Shape | None:
    """The node's output shape or, if that is not known, its users' input shape."""
    users = (join(level.path, user) for user in sorted(level.users(name)) if user in level.nodes)
    taken = (draft.shapes[user].input for user in users)
    return draft.output_of(join(level.path, name)) or next(filter(None, taken), None)


def _source_node(wanted: Replacement, path: str) -> Node:
    source = wanted.source
    assert source is not None
    if wanted.source_node is not None:
        return source[one_node(source, wanted.source_node)]
    if source.is_bare:
        return source
    if path and path in source:
        return source[path]
    raise Refusal(
        f"{source.label} has no node at {path_text(path)}",
        hint=f"--from-node with / for its whole graph, or {suggest(path, source)}",
    )


def _note_conversions(draft: Draft, path: str, node: Node, values: Mapping[str, Value]) -> None:
    converted = (
        f"{name} from {value.tensor.dtype} to {node.fields[name].dtype}"
        for name, value in values.items()
        if value.has_dtype and value.tensor.dtype != node.fields[name].dtype
    )
    draft.note(RemarkKind.CONVERTED, path, converted)

"""Edits that change edges: rewire, remove and rename."""

from collections.abc import Sequence

from nircli.errors import listing
from nircli.model.editable import EditableGraph
from nircli.model.graph import Graph
from nircli.model.names import join, path_text
from nircli.model.ops import MoveUses, RemoveNode, Rename
from nircli.model.primitives import OUTPUT
from nircli.rewrite.draft import Draft, drafting
from nircli.rewrite.edit import Edit, Refusal, RemarkKind
from nircli.rewrite.edits.selecting import (
    check_name,
    chosen_nodes,
    connected,
    neighbour,
    one_node,
    outermost,
)


def rewire(
    root: Graph,
    selector: str,
    new_selector: str,
    spare: Sequence[str] = (),
    *,
    prune: bool = False,
    every: bool = False,
    force: bool = False,
) -> Edit:
    """Make the users of the selected nodes read another node, except the users in `spare`."""
    olds = chosen_nodes(root, selector, every)
    with drafting(root, f"rewire {listing([path_text(old) for old in olds], 4)}") as draft:
        level, _ = draft.place(olds[0])
        new = neighbour(root, new_selector, level.path)
        new_name = _name_in(draft, level, new)
        names = [_name_in(draft, level, old) for old in olds if old != new]
        if not names:
            raise Refusal("--node and --with are the same node", hint="another node for --with")
        if root[new].type == OUTPUT:
            raise Refusal(f"{new} is an Output, and nothing reads one", hint="its producer")
        excepted = {new_name, *(_excepted_user(draft, level, names, each) for each in spare)}
        alive = connected(level, OUTPUT)
        for name in names:
            if not force:
                _require_equal_outputs(draft, join(level.path, name), new)
            draft.apply(MoveUses(level.path, name, [new_name], excepted))
        lost = alive - connected(level, OUTPUT)
        cut_off = [name for name in level.graph.order if name in lost]
        if prune:
            draft.apply(*(RemoveNode(level.path, name) for name in cut_off))
        kind = RemarkKind.PRUNED if prune else RemarkKind.CUT_OFF
        draft.note(kind, level.path, (join(level.path, name) for name in cut_off))
        return draft.edit()


def _name_in(draft: Draft, level: EditableGraph, path: str) -> str:
    its_level, name = draft.place(path)
    if its_level is not level:
        where = f"the subgraph {level.path}" if level.path else "the top level"
        raise Refusal(
            f"{path} is not in {where}, and an edge stays within one graph",
            hint="nodes of one graph, or `nir flatten` first",
        )
    return name


def _excepted_user(draft: Draft, level: EditableGraph, olds: Sequence[str], selector: str) -> str:
    path = neighbour(draft.before, selector, level.path)
    users = dict.fromkeys(join(level.path, user) for old in olds for user in level.users(old))
    if path not in users:
        hint = f"--except with {listing(users)}" if users else "without --except"
        raise Refusal(f"{path_text(path)} is not one of its users", hint=hint)
    return draft.place(path)[1]


def _require_equal_outputs(draft: Draft, old: str, new: str) -> None:
    """Refuse a node of another shape. The guard misses that if a user takes any shape."""
    old_shape, new_shape = draft.output_of(old), draft.output_of(new)
    if old_shape is not None and new_shape is not None and old_shape != new_shape:
        raise Refusal(
            f"{old} gives {list(old_shape)}, but {new} gives {list(new_shape)}",
            hint=f"a node that gives {list(old_shape)}, or --force to write it anyway",
        )


def remove(root: Graph, selector: str, every: bool = False) -> Edit:
    paths = outermost(root, chosen_nodes(root, selector, every))
    with drafting(root, f"remove {listing([path_text(path) for path in paths], 4)}") as draft:
        for path in paths:
            level, name = draft.place(path)
            draft.apply(RemoveNode(level.path, name, bypass=True))
        return draft.edit()


def rename(root: Graph, selector: str, name: str) -> Edit:
    path = one_node(root, selector)
    with drafting(root, f"rename {path_text(path)}") as draft:
        level, old = draft.place(path)
        if name != old:
            check_name(level, name)
            draft.apply(Rename(level.path, {old: name}))
            draft.moved[path] = join(level.path, name)
        return draft.edit()

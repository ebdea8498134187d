"""The edits. Each takes a path or a `Graph`, changes neither, and gives a new `Graph`.

The result reads untouched tensors from the original file; `save` writes it. An edit that would
add an error raises `NirError`, unless `force` is given.
"""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from nircli.api.files import Model, as_graph
from nircli.compare.options import several
from nircli.model.graph import Graph
from nircli.rewrite.edit import Edit
from nircli.rewrite.edits import composing, extracting, nesting, replacing, rewiring, stamping
from nircli.rewrite.edits.replacing import Replacement
from nircli.rewrite.guard import guarded

if TYPE_CHECKING:
    from nircli.compare.behaviour import Behaviour


class EditRecord(NamedTuple):
    """What an edited graph shows: the edit, and for a port how the two models ran."""

    edit: Edit
    behaviour: "Behaviour | None"


def replace(
    model: Model,
    node: str,
    fields: Mapping[str, object] | None = None,
    *,
    type: str | None = None,
    source: Model | None = None,
    source_node: str | None = None,
    all: bool = False,
    force: bool = False,
) -> Graph:
    """Set a node's `fields` to numbers, arrays or text; change its `type`; or take the node at
    `source_node` (by default the same path) from `source`. With `all`, `node` may match several."""
    wanted = _replacement(fields, type, source, source_node)
    return edited(replacing.replace_nodes(as_graph(model), node, wanted, all), force)


def insert(
    model: Model,
    after: str,
    name: str,
    fields: Mapping[str, object] | None = None,
    *,
    type: str | None = None,
    source: Model | None = None,
    source_node: str | None = None,
    force: bool = False,
) -> Graph:
    """Put a node between `after` and all its users: a new one of `type`, or one from `source`."""
    wanted = _replacement(fields, type, source, source_node)
    return edited(replacing.insert_node(as_graph(model), after, name, wanted), force)


def rewire(
    model: Model,
    node: str,
    new: str,
    *,
    spare: str | Iterable[str] = (),
    prune: bool = False,
    all: bool = False,
    force: bool = False,
) -> Graph:
    """Make every user of `node`, except those in `spare`, read `new` instead. `prune` removes the
    nodes that this cuts off from every Output."""
    root, spared = as_graph(model), several(spare)
    edit = rewiring.rewire(root, node, new, spared, prune=prune, every=all, force=force)
    return edited(edit, force)


def remove(model: Model, node: str, *, all: bool = False, force: bool = False) -> Graph:
    """Remove a node, and join its producers to its users."""
    return edited(rewiring.remove(as_graph(model), node, all), force)


def rename(model: Model, node: str, to: str, *, force: bool = False) -> Graph:
    """Rename a node, in every edge too. `to` is a name in the node's own graph."""
    return edited(rewiring.rename(as_graph(model), node, to), force)


def extract(model: Model, nodes: str | Iterable[str], *, force: bool = False) -> Graph:
    """Keep these nodes of one graph, with an Input or Output where edges are cut."""
    return edited(extracting.extract(as_graph(model), several(nodes)), force)


def flatten(model: Model, *, force: bool = False) -> Graph:
    """Inline every subgraph, naming its nodes `outer.inner`."""
    return edited(nesting.flatten(as_graph(model)), force)


def nest(model: Model, nodes: str | Iterable[str], name: str, *, force: bool = False) -> Graph:
    """Move these nodes of one graph into a new subgraph."""
    return edited(nesting.nest(as_graph(model), several(nodes), name), force)


def compose(
    first: Model, second: Model, connect: Iterable[tuple[str, str]] = (), *, force: bool = False
) -> Graph:
    """Feed the Outputs of `first` to the Inputs of `second`. `connect` holds (Output, Input)
    pairs, and is needed where the ports' number and names leave a choice."""
    return edited(composing.compose(as_graph(first), as_graph(second), list(connect)), force)


def stamp(model: Model) -> Graph:
    """Give each node without an id a random one. `nir` 1.0.4 cannot read a stamped file."""
    return edited(stamping.stamp(as_graph(model)), force=True)


def simplify(model: Model, *, force: bool = False) -> Graph:
    """Drop the nodes that do nothing, and fuse linear ones. The result is the same by function."""
    from nircli.workflows.simplifying import simplified

    return edited(simplified(as_graph(model)), force)


def edited(edit: Edit, force: bool, behaviour: "Behaviour | None" = None) -> Graph:
    """Guard an edit, and return its result as a graph that can show what the edit did."""
    result = guarded(edit, force)
    # A copy forgets the edit that made it, so a long chain of edits does not fill the memory.
    before = dataclasses.replace(edit.before)
    edit = dataclasses.replace(edit, before=before, after=result, others=())
    return result.as_result_of(EditRecord(edit, behaviour))


def _replacement(
    fields: Mapping[str, object] | None, kind: str | None, source: Model | None, node: str | None
) -> Replacement:
    return Replacement(fields or {}, kind, None if source is None else as_graph(source), node)

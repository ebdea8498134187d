"""Rules about nodes and edges, which do not depend on the nodes' values."""

from collections import Counter
from collections.abc import Iterator

from nircli.errors import listing, near_names
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.names import join, named, natural_key, path_text, prefixes
from nircli.model.node import ID_FIELD
from nircli.model.ops import Rename
from nircli.model.primitives import INPUT, OUTPUT, PRIMITIVES
from nircli.rules.checked_model import CheckedModel
from nircli.rules.checks.mismatches import shape_mismatch
from nircli.rules.checks.port_edges import old_style_names
from nircli.rules.finding import Finding, Level
from nircli.rules.rule import rule

# Looking for a near name takes a pass over all names, so only the first few faults get one.
_MOST_SUGGESTIONS = 20


@rule("dangling-edge", Level.ERROR)
def dangling_edge(model: CheckedModel) -> Iterator[Finding]:
    """An edge names a node that does not exist.

    `nir fix` redirects the edges where a graph has exactly one missing name and one node without
    edges, and that node fits there. It also fixes edges in the style of early releases: to
    `sub.input` for the subgraph `sub`, or to `sub` beside nodes named `sub.input` and `sub.output`.
    """
    redirects = _redirects(model)
    for path, level in model.root.levels():
        explanations = old_style_names(path, level)
        redirect = None if explanations else redirects.get(path)
        for number, name in enumerate(_missing(level)):
            pairs = [(p, name) for p in level.producers[name]]
            pairs += [(name, user) for user in level.users[name]]
            edges = sorted({(join(path, a), join(path, b)) for a, b in pairs})
            shown = listing((f"{a} → {b}" for a, b in edges), most=4)
            missing = join(path, name)
            message = f"there is no node {missing}, but edges name it: {shown}"
            explanation = explanations.get(name)
            if explanation:
                message = f"edges name {missing}, {explanation.meaning}: {shown}"
                hint = explanation.hint
            elif redirect:
                target = join(path, redirect.names[name])
                hint = f"points them at {target}, the one node without edges"
            else:
                near = near_names(name, level.nodes) if number < _MOST_SUGGESTIONS else []
                hint = "export it again: it is not clear which node was meant"
                if near:
                    hint += f" (similar names: {listing(near)})"
            repair = explanation.repair if explanation else redirect
            for edge in edges:
                yield Finding(missing, message, hint, edge=edge, repair=repair, cause=missing)


def _missing(level: Graph) -> list[str]:
    return sorted((name for name in level.users if name not in level.nodes), key=natural_key)


def _stand_in(level: Graph) -> tuple[str, str] | None:
    """Return the only missing name and the only node without edges, if that node can replace it."""
    missing = _missing(level)
    loose = [name for name in level.nodes if not level.users[name] and not level.producers[name]]
    if len(missing) != 1 or len(loose) != 1:
        return None
    wrong_way = {INPUT: level.producers, OUTPUT: level.users}.get(level.nodes[loose[0]].type)
    return None if wrong_way and wrong_way[missing[0]] else (missing[0], loose[0])


def _redirects(model: CheckedModel) -> dict[str, Rename]:
    """For each graph, the rename that fixes its missing name and adds no shape mismatch."""
    found = {}
    for path, level in model.root.levels():
        if names := _stand_in(level):
            missing, node = names
            found[path] = Rename(path, {missing: node})
    if not found:
        return found
    known = {(finding.node, finding.edge) for finding in shape_mismatch.search(model)}
    for finding in shape_mismatch.search(CheckedModel(apply(model.root, found.values()))):
        if (finding.node, finding.edge) not in known and not finding.fixable:
            found.pop(model.root.split(finding.node)[0], None)
    return found


@rule("missing-port", Level.ERROR)
def missing_port(model: CheckedModel) -> Iterator[Finding]:
    """A graph or subgraph has no Input, or no Output.

    `nir.read` makes up a port for every loose end, so other tools may see another interface than
    you meant.
    """
    for path, level in model.root.levels():
        for kind, ports in ((INPUT, level.inputs), (OUTPUT, level.outputs)):
            if not ports and not level.is_bare:
                neighbours = level.producers if kind == INPUT else level.users
                ends = [join(path, name) for name in level.order if not neighbours[name]]
                side = "before" if kind == INPUT else "after"
                place = f" {side} {listing(ends, most=3)}" if ends else ""
                message = f"{path or 'the graph'} has no {kind}"
                yield Finding(path, message, f"export it with an {kind}{place}")


@rule("duplicate-id", Level.ERROR)
def duplicate_id(model: CheckedModel) -> Iterator[Finding]:
    """Two nodes carry the same id.

    `nir diff --by identity` cannot tell them apart. It happens when a script copies a stamped node.
    """
    holders: dict[str, list[str]] = {}
    for path, node in model.nodes.items():
        if node_id := node.id:
            holders.setdefault(node_id, []).append(path)
    for node_id, paths in holders.items():
        message = f"{listing(paths)} have the same id, {node_id}"
        for path in paths[1:]:
            hint = f"give the copy another: `nir replace --node {path} --set {ID_FIELD}=NEW`"
            yield Finding(path, message, hint, field=ID_FIELD, cause=node_id)


@rule("duplicate-edge", Level.WARNING)
def duplicate_edge(model: CheckedModel) -> Iterator[Finding]:
    """An edge is stored more than once.

    Inputs are summed, so the signal counts that many times; `nir.read` refuses the file.
    """
    for (source, target), count in sorted(Counter(model.root.all_edges()).items()):
        if count > 1:
            message = f"{source} → {target} is stored {count} times, so its signal is multiplied"
            hint = f"export it with one edge, and a Scale of {count} if that was meant"
            yield Finding(target, message, hint, edge=(source, target))


@rule("unreachable", Level.WARNING)
def unreachable(model: CheckedModel) -> Iterator[Finding]:
    """No Input leads to a node.

    A part that is cut off is reported once, at its first node.
    """
    for first, *rest in _cut_off(model, INPUT):
        message = f"no Input leads to {first}"
        if rest:
            message += f", nor to the nodes after it: {listing(rest, most=4)}"
        yield Finding(first, message, "connect it, or drop it with `nir remove`")


@rule("dead-end", Level.WARNING)
def dead_end(model: CheckedModel) -> Iterator[Finding]:
    """A node leads to no Output.

    A part that is cut off is reported once, at its last node.
    """
    for last, *rest in _cut_off(model, OUTPUT):
        message = f"{last} leads to no Output"
        if rest:
            message += f", and neither do the nodes before it: {listing(rest, most=4)}"
        yield Finding(last, message, "connect it, or drop it with `nir remove`")


def _cut_off(model: CheckedModel, kind: str) -> Iterator[list[str]]:
    """Yield the parts that are not connected to any port of this kind."""
    root, circuit = model.root, model.circuit
    backwards = kind == OUTPUT
    explained = _explained_by_other_rules(model, kind)
    starts = [path for path in circuit.nodes if not explained.isdisjoint(("", *prefixes(path)))]
    ports = circuit.outputs if backwards else circuit.inputs
    seen = circuit.reached(starts + ports, backwards=backwards)
    connected = {prefix for path in seen for prefix in prefixes(path)}

    def name_of(path: str) -> str:
        """If a whole subgraph is cut off, use its name for all its nodes."""
        return next(each for each in prefixes(path) if each not in connected and each in root)

    place = {path: -number if backwards else number for number, path in enumerate(circuit.nodes)}
    for first in sorted(circuit.nodes.keys() - seen, key=place.__getitem__):
        if first not in seen:
            part = circuit.reached([first], backwards=backwards, avoiding=seen)
            seen |= part
            yield list(dict.fromkeys(map(name_of, sorted(part, key=place.__getitem__))))


def _explained_by_other_rules(model: CheckedModel, kind: str) -> set[str]:
    """The paths that are cut off only by a missing node or port, which is reported already."""
    loose_edges = model.circuit.loose_edges
    explained = {source if kind == OUTPUT else target for source, target in loose_edges}
    for path, level in model.root.levels():
        explained.update(join(path, name) for name in _stand_in(level) or ())
        subgraphs = (name.rpartition(".")[0] for name in old_style_names(path, level))
        explained.update(join(path, name) for name in subgraphs if name)
        if not any(node.type == kind for node in level.nodes.values()):
            explained.add(path)
    return explained


@rule("unknown-type", Level.WARNING)
def unknown_type(model: CheckedModel) -> Iterator[Finding]:
    """A node's type is not one of NIR's primitives.

    `nir.read` refuses the file. The node's fields, and the shape that it gives, are not checked.
    """
    for path, node in model.nodes.items():
        if node.primitive is None:
            near = next(iter(near_names(node.type, PRIMITIVES)), "TYPE")
            missing = PRIMITIVES[near].required if near in PRIMITIVES else ()
            rest = "".join(f" --set {name}=VALUE" for name in missing if name not in node.fields)
            message = f"{named(path)} has the type {node.type}, which NIR does not define"
            hint = f"`nir replace --node {path_text(path)} --type {near}{rest}`"
            yield Finding(path, message, hint)

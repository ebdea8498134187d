"""Rules about nodes and edges, whatever the nodes hold."""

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
        readings = old_style_names(path, level)
        redirect = None if readings else redirects.get(path)
        for number, name in enumerate(_missing(level)):
            pairs = [(p, name) for p in level.producers[name]]
            pairs += [(name, user) for user in level.users[name]]
            edges = sorted({(join(path, a), join(path, b)) for a, b in pairs})
            shown = listing((f"{a} → {b}" for a, b in edges), most=4)
            missing = join(path, name)
            message = f"there is no node {missing}, but edges name it: {shown}"
            reading = readings.get(name)
            if reading:
                message, hint = f"edges name {missing}, {reading.meaning}: {shown}", reading.hint
            elif redirect:
                hint = (
                    f"points them at {join(path, redirect.names[name])}, the one node without edges"
                )
            else:
                near = near_names(name, level.nodes) if number < _MOST_SUGGESTIONS else []
                hint = "export it again: which node was meant would be a guess"
                hint += f" (near names: {listing(near)})" if near else ""
            repair = reading.repair if reading else redirect
            for edge in edges:
                yield Finding(missing, message, hint, edge=edge, repair=repair, cause=missing)


def _missing(level: Graph) -> list[str]:
    return sorted((name for name in level.users if name not in level.nodes), key=natural_key)


def _stand_in(level: Graph) -> tuple[str, str] | None:
    """The one missing name and the one node without edges, if it could take those edges."""
    missing = _missing(level)
    loose = [name for name in level.nodes if not level.users[name] and not level.producers[name]]
    if len(missing) != 1 or len(loose) != 1:
        return None
    wrong_way = {INPUT: level.producers, OUTPUT: level.users}.get(level.nodes[loose[0]].type)
    return None if wrong_way and wrong_way[missing[0]] else (missing[0], loose[0])


def _redirects(model: CheckedModel) -> dict[str, Rename]:
    levels = model.root.levels()
    found = {
        path: Rename(path, dict([names])) for path, level in levels if (names := _stand_in(level))
    }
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
        message += f", nor to the nodes after it: {listing(rest, most=4)}" if rest else ""
        yield Finding(first, message, "connect it, or drop it with `nir remove`")


@rule("dead-end", Level.WARNING)
def dead_end(model: CheckedModel) -> Iterator[Finding]:
    """A node leads to no Output.

    A part that is cut off is reported once, at its last node.
    """
    for last, *rest in _cut_off(model, OUTPUT):
        message = f"{last} leads to no Output"
        message += f", and neither do the nodes before it: {listing(rest, most=4)}" if rest else ""
        yield Finding(last, message, "connect it, or drop it with `nir remove`")


def _cut_off(model: CheckedModel, kind: str) -> Iterator[list[str]]:
    """Yield the parts that no port of this kind reaches, unless a missing port or node is why."""
    root, circuit, backwards = model.root, model.circuit, kind == OUTPUT
    excused = {edge[not backwards] for edge in circuit.loose_edges}
    for path, level in root.levels():
        excused.update(join(path, name) for name in _stand_in(level) or ())
        dotted = (name.rpartition(".")[0] for name in old_style_names(path, level))
        excused.update(join(path, name) for name in dotted if name)
        excused.update([] if any(n.type == kind for n in level.nodes.values()) else [path])
    starts = [p for p in circuit.nodes if not excused.isdisjoint(("", *prefixes(p)))]
    ports = circuit.outputs if backwards else circuit.inputs
    seen = circuit.reached(starts + ports, backwards=backwards)
    # A subgraph that is cut off altogether goes by its own name.
    alive = {prefix for path in seen for prefix in prefixes(path)}
    place = {path: -n if backwards else n for n, path in enumerate(circuit.nodes)}
    for first in sorted(circuit.nodes.keys() - seen, key=place.__getitem__):
        if first not in seen:
            part = circuit.reached([first], backwards=backwards, avoiding=seen)
            seen |= part
            paths = sorted(part, key=place.__getitem__)
            names = (next(p for p in prefixes(x) if p not in alive and p in root) for x in paths)
            yield list(dict.fromkeys(names))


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
            yield Finding(
                path, message, f"`nir replace --node {path_text(path)} --type {near}{rest}`"
            )

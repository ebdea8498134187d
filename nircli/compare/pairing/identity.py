"""`--by identity`: pair nodes that have the same id, or that are the same stored object."""

from collections.abc import Mapping

from nircli.compare.content import Content
from nircli.compare.pairs import pair_levels
from nircli.compare.report import Caveat, CaveatKind
from nircli.errors import NirError, listing
from nircli.model.graph import Graph
from nircli.model.names import natural_key


def pair_by_identity(a: Content, b: Content) -> dict[str, str]:
    for content in (a, b):
        _refuse_duplicates(content)
    return pair_levels(a.root, b.root, lambda _, old, __, new: _match(old, new))


def unstamped(a: Content, b: Content, pairs: Mapping[str, str]) -> list[Caveat]:
    """Return a caveat for each side that has unpaired nodes without an id."""
    notes = []
    for content, paired in ((a, set(pairs)), (b, set(pairs.values()))):
        paths = [p for p, node in content.root.walk() if p not in paired and node.id is None]
        if paths:
            notes.append(Caveat(CaveatKind.UNSTAMPED, tuple(paths), content.root.label))
    return notes


def _match(old: Graph, new: Graph) -> dict[str, str]:
    with_id = {node.id: name for name, node in new.nodes.items() if node.id is not None}
    names = {name: with_id[node.id] for name, node in old.nodes.items() if node.id in with_id}
    taken = set(names.values())
    stored = {node.origin or node: name for name, node in new.nodes.items() if name not in taken}
    for name, node in old.nodes.items():
        if name in names:
            continue
        source = node.origin or node
        same_name = None if name in taken else new.nodes.get(name)
        if same_name is not None and (same_name.origin or same_name) == source:
            names[name] = name
        elif (other := stored.get(source)) is not None and other not in taken:
            names[name] = other
        taken.add(names.get(name, ""))
    return names


def _refuse_duplicates(content: Content) -> None:
    holders: dict[str, list[str]] = {}
    for path, node in content.nodes.items():
        if path and (node_id := node.id) is not None:
            holders.setdefault(node_id, []).append(path)
    clashes = [
        f"{listing(sorted(paths, key=natural_key))} have the same id, {node_id}"
        for node_id, paths in sorted(holders.items())
        if len(paths) > 1
    ]
    if clashes:
        raise NirError(
            f"cannot compare {content.root.label} by identity",
            *clashes[:8],
            hint="a new metadata/nir_id for all but one of them, or --by auto",
        )

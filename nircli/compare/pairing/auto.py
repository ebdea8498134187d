"""`--by auto`: find the pairing that leaves the fewest changes."""

from collections import Counter

from nircli.compare.content import Content
from nircli.compare.differ import Differ
from nircli.compare.nodes import Comparison
from nircli.compare.pairing.alignment.fingerprints import Fingerprints
from nircli.compare.pairing.alignment.level import best_pairs, tied_vertices
from nircli.compare.pairing.alignment.problem import NumberedGraph, Problem
from nircli.compare.pairs import Pairing, pair_by_name, pair_levels, paired_names
from nircli.compare.report import Report
from nircli.model.graph import Graph
from nircli.model.names import join


def pair_automatically(comparison: Comparison) -> Pairing:
    a, b = comparison.a.root, comparison.b.root
    if not same_names_and_edges(a, b):
        return align(comparison)
    if comparison.options.ids_decide and _ids_moved(comparison):
        return align(comparison)

    # If pairing by name leaves at most one changed node, no pairing is better. And if it leaves
    # none, even under a tolerance, `auto` must agree with `name`.
    by_name = pair_by_name(a, b)
    changed = set()
    for change, hidden in Differ(comparison, by_name, detailed=False).changes():
        if not hidden:
            changed.add(change.node)
        if len(changed) > 1:
            return align(comparison)
    return by_name


def _ids_moved(comparison: Comparison) -> bool:
    return any(node.id != comparison.b.nodes[path].id for path, node in comparison.a.nodes.items())


def same_names_and_edges(a: Graph, b: Graph) -> bool:
    """Whether both have the same names, types and edges, at every depth."""
    if a.type != b.type or a.nodes.keys() != b.nodes.keys():
        return False
    for name, old in a.nodes.items():
        new = b.nodes[name]
        if old.type != new.type:
            return False
        if isinstance(old, Graph) and isinstance(new, Graph) and not same_names_and_edges(old, new):
            return False
    return a.edges == b.edges or Counter(a.edges) == Counter(b.edges)


def align(comparison: Comparison) -> Pairing:
    """Search for the best pairing, one level at a time."""
    prints = Fingerprints()

    def match(path_a: str, old: Graph, path_b: str, new: Graph) -> dict[str, str]:
        ours = NumberedGraph(comparison.a, path_a, old, prints)
        theirs = NumberedGraph(comparison.b, path_b, new, prints)
        pairs = best_pairs(Problem(ours, theirs, prints, comparison.options.ids_decide))
        return {ours.names[i]: theirs.names[j] for i, j in pairs.items() if i < ours.size}

    return pair_levels(comparison.a.root, comparison.b.root, match)


def ambiguous(report: Report) -> frozenset[str]:
    """The paths in A for which another pairing is equally good, and all paths inside them."""
    a = Content(report.a)
    b = Content(report.b)
    prints = Fingerprints()
    found: set[str] = set()
    for path_a, path_b in report.pairs.items():
        old, new = a.nodes[path_a], b.nodes[path_b]
        if not (isinstance(old, Graph) and isinstance(new, Graph)):
            continue
        names = paired_names(report.pairs, path_a, old)
        keeps_names = all(name_a == name_b for name_a, name_b in names.items())
        if keeps_names and len(names) in (len(old.nodes), len(new.nodes)):
            continue
        ours = NumberedGraph(a, path_a, old, prints)
        theirs = NumberedGraph(b, path_b, new, prints)
        problem = Problem(ours, theirs, prints, report.options.ids_decide)
        pairs = {ours.index[n]: theirs.index[names[n]] for n in old.nodes if n in names}
        for vertex in tied_vertices(problem, problem.missing | pairs):
            path = join(path_a, ours.names[vertex])
            found.add(path)
            if isinstance(node := a.nodes[path], Graph):
                found.update(join(path, inner) for inner in node)
    return frozenset(found)

"""Every decision of a merge, from the root down."""

from collections.abc import Iterator, Mapping, Set

from nircli.compare.diff import diff_graphs
from nircli.compare.options import By, Options
from nircli.merge.contents import decide_contents
from nircli.merge.decisions import Conflict, Decision, EdgeDecision, NodeDecision, PairingDecision
from nircli.merge.lineage import Lineage
from nircli.merge.naming import decide_names
from nircli.merge.structure import decide_structure
from nircli.merge.versions import BRANCHES, OURS, Version
from nircli.model.graph import Graph

_BY_NAME = Options(by=By.NAME, verdict_only=True)


def decide(
    node: Lineage, ambiguous: Mapping[Version, Set[str]], prefer: Version | None
) -> Iterator[Decision]:
    """For a node that both sides have. `ambiguous` has the base paths whose pair is a guess."""
    favoured = prefer or OURS
    graphs = node.nodes.map(lambda each: isinstance(each, Graph) and not each.is_bare)
    if graphs.changed_by:
        yield _decide_whole(node, favoured)
        return
    yield from decide_contents(node, favoured)
    if not graphs.base:
        return

    wiring = list(decide_structure(node, favoured))
    doubts = {doubt.lineage: doubt for doubt in _doubts(node, wiring, ambiguous)}
    verdicts = {each.lineage: each for each in wiring if isinstance(each, NodeDecision)}
    kept = [m for m in node.members if m not in verdicts or m.present[verdicts[m].take]]
    if prefer is None:
        # While it is open whether a node stays, a clash with its name is only an echo of that.
        unsure = {m for m, verdict in verdicts.items() if verdict.conflict or verdict.is_overruled}
        kept = [member for member in kept if member not in unsure]
    yield from doubts.values()
    for decision in (*wiring, *decide_names(kept, prefer)):
        if decision.lineage not in doubts and not _is_decided_whole(decision):
            yield decision
    for member in node.members:
        if member.present.ours and member.present.theirs and member not in doubts:
            yield from decide(member, ambiguous, prefer)


def are_same(ours: Graph, theirs: Graph) -> bool:
    return diff_graphs(ours, theirs, _BY_NAME).same


def _decide_whole(node: Lineage, favoured: Version) -> NodeDecision:
    """A subgraph that both added, or a root that turned from a bare node to a graph or back."""
    ours, theirs = node.nodes.ours, node.nodes.theirs
    assert isinstance(ours, Graph) and isinstance(theirs, Graph)
    editors = tuple(side for side in BRANCHES if node.is_edited(side))
    if len(editors) == 1:
        return NodeDecision(node, editors, editors[0], None)
    conflict = None if are_same(ours, theirs) else Conflict.BOTH_CHANGED
    return NodeDecision(node, editors, favoured, conflict)


def _is_decided_whole(decision: Decision) -> bool:
    nodes = decision.lineage.nodes
    are_graphs = isinstance(nodes.ours, Graph) and isinstance(nodes.theirs, Graph)
    return isinstance(decision, NodeDecision) and are_graphs


def _doubts(
    level: Lineage, wiring: list[Decision], ambiguous: Mapping[Version, Set[str]]
) -> Iterator[PairingDecision]:
    """A guess is harmless until the other side's change has to follow it."""
    edges = [each for each in wiring if isinstance(each, EdgeDecision)]
    rewired = {(side, end) for edge in edges for side in edge.changed_by for end in edge.link}
    for node in level.members:
        for side in BRANCHES if node.names.ours != node.names.theirs else ():
            editor = side.other
            is_guess = node.paths.base in ambiguous[side]
            if is_guess and ((editor, node) in rewired or node.is_edited(editor)):
                yield PairingDecision(node, (editor,), editor, Conflict.AMBIGUOUS)
                break

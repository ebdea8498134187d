"""Make every decision of a merge, from the root down."""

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
    """Decide everything about a node that both sides have, and about the nodes inside it.

    `ambiguous` has the paths in the base whose pairing is a guess.
    """
    preferred = prefer or OURS
    is_graph = node.nodes.map(lambda each: isinstance(each, Graph) and not each.is_bare)
    if is_graph.changed_by:
        yield _decide_whole(node, preferred)
        return
    yield from decide_contents(node, preferred)
    if not is_graph.base:
        return

    structure = list(decide_structure(node, preferred))
    unclear = {each.lineage: each for each in _unclear_pairings(node, structure, ambiguous)}
    yield from unclear.values()
    names = decide_names(_members_to_name(node, structure, prefer), prefer)
    for decision in (*structure, *names):
        if decision.lineage not in unclear and not _is_decided_whole(decision):
            yield decision
    for member in node.members:
        if member.present.ours and member.present.theirs and member not in unclear:
            yield from decide(member, ambiguous, prefer)


def _members_to_name(
    level: Lineage, structure: list[Decision], prefer: Version | None
) -> list[Lineage]:
    """The nodes that are sure to stay in the graph."""
    left_out = set()
    for decision in structure:
        if not isinstance(decision, NodeDecision):
            continue
        # If it is in conflict whether a node stays, a clash of its name would only repeat that.
        is_undecided = prefer is None and (decision.conflict or decision.is_overruled)
        if is_undecided or not decision.lineage.present[decision.take]:
            left_out.add(decision.lineage)
    return [member for member in level.members if member not in left_out]


def are_same(ours: Graph, theirs: Graph) -> bool:
    return diff_graphs(ours, theirs, _BY_NAME).same


def _decide_whole(node: Lineage, preferred: Version) -> NodeDecision:
    """Decide on a subgraph that both added, or a root that became or stopped being a graph."""
    ours, theirs = node.nodes.ours, node.nodes.theirs
    assert isinstance(ours, Graph) and isinstance(theirs, Graph)
    editors = tuple(side for side in BRANCHES if node.is_edited(side))
    if len(editors) == 1:
        return NodeDecision(node, editors, editors[0], None)
    conflict = None if are_same(ours, theirs) else Conflict.BOTH_CHANGED
    return NodeDecision(node, editors, preferred, conflict)


def _is_decided_whole(decision: Decision) -> bool:
    nodes = decision.lineage.nodes
    are_graphs = isinstance(nodes.ours, Graph) and isinstance(nodes.theirs, Graph)
    return isinstance(decision, NodeDecision) and are_graphs


def _unclear_pairings(
    level: Lineage, structure: list[Decision], ambiguous: Mapping[Version, Set[str]]
) -> Iterator[PairingDecision]:
    """Yield a conflict for each guessed pairing that the other side's change depends on."""
    edges = [each for each in structure if isinstance(each, EdgeDecision)]
    rewired = {(side, end) for edge in edges for side in edge.changed_by for end in edge.link}
    for node in level.members:
        if node.names.ours == node.names.theirs:
            continue
        for side in BRANCHES:
            editor = side.other
            is_guess = node.paths.base in ambiguous[side]
            if is_guess and ((editor, node) in rewired or node.is_edited(editor)):
                yield PairingDecision(node, (editor,), editor, Conflict.AMBIGUOUS)
                break

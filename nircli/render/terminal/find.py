"""`nir find` as text: a line for each walk, with each node's type and the term that matched."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

from nircli.analysis.find import Walk
from nircli.analysis.patterns import WalkPattern
from nircli.analysis.share import Shares
from nircli.analysis.terms import Named, Term, terms_of
from nircli.errors import near_names
from nircli.model.graph import Graph
from nircli.model.names import path_text
from nircli.render.terminal.lines import QUIET, STRONG, TYPE, Line, flowed, line, table, wrapped
from nircli.render.wording import counted, percent

_LONGEST_WHOLE_WALK = 40
_KEPT_AT_EACH_END = 6
_MOST_SHARES = 50
_BAR_CELLS = 20
_INDENT = 4


def find_lines(
    root: Graph, walks: Sequence[Walk], truncated: bool, shares: Shares | None, width: int = 80
) -> Iterator[Line]:
    for walk in walks:
        yield from flowed(line(), _steps(root, walk), width, _INDENT, " → ")
    count = counted(len(walks), "match", "matches")
    if truncated:
        rest = f" of {shares.total:,}" if shares else ", and there are more"
        count = f"the first {count.removeprefix('1 ')}{rest}: raise --limit to see them"
    yield line((count, STRONG))
    if any(len(walk.nodes) > _LONGEST_WHOLE_WALK for walk in walks):
        yield line(("long walks are folded: --format json has every node", QUIET))
    if shares:
        yield line()
        yield from _share_lines(root, shares)


def no_match_lines(
    root: Graph, pattern: WalkPattern, unmatched: Sequence[Term], width: int = 80
) -> Iterator[Line]:
    # A name that matches no node has a warning of its own.
    absent = " or ".join(term.text for term in unmatched if not isinstance(term, Named))
    cause = f": no node here is {absent}" if absent else ""
    yield from wrapped(line(("no match", STRONG)), cause, width, _INDENT)
    for text in dict.fromkeys(term.text for term in terms_of(pattern.expression)):
        _, _, glob = text.partition("name:")
        if len(glob) > 1 and glob.endswith("*") and glob[:-1] in root:
            note = f"the * of {text} is part of the glob; to repeat the term, write ({text[:-1]})*"
            yield from wrapped(line(), note, width, _INDENT, QUIET)


def unknown_name_warning(root: Graph, term: Named) -> str:
    if term.glob.endswith("?") and term.glob[:-1] in root:
        return f"{term.text} matches no node, as ? is part of the glob; try ({term.text[:-1]})?"
    if term.glob not in root:
        near = near_names(term.glob, root)
        return f"{term.text} matches no node" + (f"; try name:{near[0]}" if near else "")
    if isinstance(root[term.glob], Graph):
        contents = f"{term.glob.rstrip('/')}/*".lstrip("/")
        return f"{term.text} is a graph, not a step; try name:{contents}"
    return f"{term.text} is a port of a subgraph, not a step"


def _steps(root: Graph, walk: Walk) -> Iterator[Line]:
    previous = -1
    for index in _shown(walk):
        if skipped := index - previous - 1:
            yield line((f"… {counted(skipped, 'more node')} …", QUIET))
        path, term = walk.nodes[index], walk.terms[index].text
        kind = root[path].type
        matched_by = "" if term == kind else f" ({term})"
        yield line((path_text(path), STRONG), " ", (kind, TYPE), (matched_by, QUIET))
        previous = index


def _shown(walk: Walk) -> Sequence[int]:
    """The positions to print. A long walk shows only its ends, and each term's first node."""
    places = range(len(walk.nodes))
    if len(places) <= _LONGEST_WHOLE_WALK:
        return places
    firsts = map(walk.terms.index, set(walk.terms))
    return sorted({*places[:_KEPT_AT_EACH_END], *firsts, *places[-_KEPT_AT_EACH_END:]})


def _share_lines(root: Graph, shares: Shares) -> Iterator[Line]:
    used = {path: count for path, count in shares.through.items() if count}
    highest = set(nlargest(_MOST_SHARES, used, key=used.__getitem__))
    yield line((f"share of {counted(shares.total, 'match', 'matches')}:", STRONG))
    yield from table(
        [
            (
                line("  ", (path_text(path), STRONG)),
                line((root[path].type, TYPE)),
                line(percent(count, shares.total).rjust(4)),
                line("█" * max(1, _BAR_CELLS * count // shares.total)),
            )
            for path, count in used.items()
            if path in highest
        ]
    )
    if len(highest) < len(used):
        note = f"the {len(highest)} highest of {len(used):,} nodes: --format json has them all"
        yield line((note, QUIET))

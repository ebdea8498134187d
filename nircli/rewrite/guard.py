"""The one guard: an edit may keep a model's faults, and may not add one."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from nircli.errors import NirError, cut_short, listing
from nircli.importers.releases import TYPES_UNKNOWN_TO_1_0_4, fields_unknown_to_1_0_4
from nircli.model.graph import Edge, Graph
from nircli.model.names import path_text
from nircli.model.primitives import FIELDS
from nircli.model.tensor import Tensor
from nircli.rewrite.edit import Edit, Paths, Refusal, RemarkKind
from nircli.rewrite.keeping import conflicts, misread_nodes, with_reading_kept
from nircli.rules.checked_model import CheckedModel
from nircli.rules.engine import errors
from nircli.rules.finding import Finding
from nircli.rules.upstream.refusals import refusals

_MOST_LISTED = 6
_REMEDIES = {
    "shape-mismatch": "shapes that fit the neighbours",
    "field-shape": "a value that fits the node",
    "missing-port": "keeping an Input and an Output",
    "dangling-edge": "fixing the model first (`nir check`)",
}


def guard(edit: Edit) -> None:
    """Refuse an edit that adds an error, repeats an edge, changes how a part of the model is read,
    or makes `nir.read` refuse it."""
    before = [(edit.before, edit.paths), *edit.others]
    if added := added_errors(before, edit.after):
        remedy = _REMEDIES.get(added[0].rule, "other values")
        if any(_is_transposed(edit, finding.node) for finding in added):
            remedy = "the weight transposed, as [outputs, inputs]"
        # As in `nir check`, the first finding of a cause speaks for the rest.
        messages: dict[Hashable, str] = {}
        for finding in added:
            messages.setdefault((finding.rule, finding.cause or finding.message), finding.message)
        raise _refusal(edit, messages.values(), remedy)
    if repeated := _newly_repeated(before, edit.after):
        causes = (f"{b} would read {a} twice, and inputs are summed" for a, b in repeated)
        raise _refusal(edit, causes, "inserting a Scale of 1 on one of the two routes first")
    if otherwise := list(conflicts(edit)):
        raise _refusal(edit, otherwise, "`nir convert` on both first, to the same target")
    if misread := misread_nodes(edit):
        cause = f"its framework would then read {listing(misread, 4)} in another way"
        raise _refusal(
            edit, [cause], "`nir convert --to nir` first, which writes down what it computes"
        )
    refused = refusals(edit.after)
    if refused and not any(refusals(graph) for graph, _ in before):
        causes = (f"afterwards, {finding.message}" for finding in refused)
        is_cut_off = any(note.kind is RemarkKind.CUT_OFF for note in edit.notes)
        raise _refusal(edit, causes, "--prune" if is_cut_off else "an edit that nir.read accepts")


def guarded(edit: Edit, force: bool) -> Graph:
    """Return the edit's result, as the library gives it."""
    edit = with_reading_kept(edit)
    if not force:
        guard(edit)
    return edit.after


def _is_transposed(edit: Edit, path: str) -> bool:
    if path not in edit.before or path not in edit.after:
        return False
    old, new = (root[path].fields.get("weight") for root in (edit.before, edit.after))
    return old is not None and new is not None and old.shape[::-1] == new.shape != old.shape


def newly_unknown_to_1_0_4(edit: Edit) -> list[str]:
    """What the edit was asked to add that `nir` 1.0.4 refuses, to a model that had none of it."""

    def unknown(root: Graph) -> Iterator[str]:
        for path, node in root.walk():
            if node.type in TYPES_UNKNOWN_TO_1_0_4:
                yield f"the type {node.type}"
            yield from (f"{name} of {path_text(path)}" for name in fields_unknown_to_1_0_4(node))

    return [] if any(unknown(edit.before)) else list(dict.fromkeys(unknown(edit.after)))


def added_errors(before: Sequence[tuple[Graph, Paths]], after: Graph) -> list[Finding]:
    """The errors of `after` that no model in `before` had.

    Each comes with its nodes' paths in `after`; a path that is left out stays as it is. Values are
    read only where a field has another tensor than before, since the rest cannot have changed.
    """
    old = {holding for graph, paths in before for holding in _holdings(graph, paths)}
    new = set(_holdings(after, {})) - old
    fresh = {holding.tensor for holding in new}
    found = errors(after, scan=fresh.__contains__)
    if not found:
        return []
    faulty = {(finding.node, _lasting_name(finding.field)) for finding in found}
    read = {(h.path, h.field) for h in (*old, *new) if h.tensor in fresh} & faulty
    return _not_among(before, after, found, {h.tensor for h in old if (h.path, h.field) in read})


def _not_among(
    before: Sequence[tuple[Graph, Paths]], after: Graph, found: list[Finding], scanned: set[Tensor]
) -> list[Finding]:
    edges = set(after.all_edges())
    known: Counter[Hashable] = Counter()
    moved: set[Hashable] = set()
    for graph, paths in before:
        old, subject = errors(graph, scan=scanned.__contains__), CheckedModel(graph)
        known |= Counter(_place(graph, finding, paths) for finding in old)
        moved |= {
            _likeness(subject, finding.rule, finding.edge)
            for finding in old
            if finding.edge and _followed(finding.edge, paths) not in edges
        }
    old_edges = {_followed(edge, paths) for graph, paths in before for edge in graph.all_edges()}
    added, result = [], CheckedModel(after)
    for finding in found:
        place, edge = _place(after, finding, {}), finding.edge
        if known[place]:
            known[place] -= 1
        elif not edge or edge in old_edges or _likeness(result, finding.rule, edge) not in moved:
            added.append(finding)
    return added


class _Holding(NamedTuple):
    """`is_judged` is false in a node of an unknown type, whose values no rule looks at."""

    path: str | None
    field: str | None
    tensor: Tensor
    is_judged: bool


def _holdings(root: Graph, paths: Paths) -> Iterator[_Holding]:
    for path, node in root.walk():
        for name, tensor in node.fields.items():
            yield _Holding(paths.get(path, path), _lasting_name(name), tensor, bool(node.primitive))


def _lasting_name(field: str | None) -> str | None:
    """Return one name for a field that a change of type may rename."""
    spec = FIELDS.get(field or "")
    return min(spec.name, spec.alias) if spec and spec.alias else field


def _followed(edge: Edge, paths: Paths) -> tuple[str | None, str | None]:
    return paths.get(edge[0], edge[0]), paths.get(edge[1], edge[1])


def _place(root: Graph, finding: Finding, paths: Paths) -> Hashable:
    """Where a finding is, in terms that an edit does not change."""
    if finding.edge:
        return finding.rule, _followed(finding.edge, paths)
    if finding.rule == "duplicate-id":
        return finding.rule, root[finding.node].id
    return finding.rule, paths.get(finding.node, finding.node), _lasting_name(finding.field)


def _likeness(subject: CheckedModel, rule: str, edge: Edge) -> Hashable:
    """Return a key by which a faulty edge is recognised after an edit has redirected it."""
    source, target = (subject.shapes.get(end) for end in edge)
    if source is None or target is None:
        return rule, source is None, target is None
    return rule, source.output, target.input


def _newly_repeated(before: Sequence[tuple[Graph, Paths]], after: Graph) -> list[Edge]:
    """An edge that was already stored twice may move, and stay twice."""
    now = Counter(after.all_edges())
    if now.total() == len(now):
        return []
    old = Counter(_followed(edge, paths) for graph, paths in before for edge in graph.all_edges())
    stored = [Counter(graph.all_edges()) for graph, _ in before]
    moved = sum(c.total() - len(c) for c in stored) - sum(old[e] - 1 for e in now if old[e])
    added = {edge: count - max(old[edge], 1) for edge, count in now.items()}
    repeated = [edge for edge, count in added.items() if count > 0]
    return repeated if sum(added[edge] for edge in repeated) > moved else []


def _refusal(edit: Edit, causes: Iterable[str], remedy: str) -> NirError:
    listed = cut_short(dict.fromkeys(causes), _MOST_LISTED)
    hint = f"{remedy}, or --force to write it anyway"
    return Refusal(*listed, hint=hint).of(edit.action, edit.before)

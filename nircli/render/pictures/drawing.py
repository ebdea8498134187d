"""The drawing of a model, and of the difference between two."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import count

from nircli.compare.pairs import is_graph, merged_order, paired_names
from nircli.compare.report import Kind, Report
from nircli.errors import listing
from nircli.model.graph import Edge, Graph
from nircli.model.names import join, path_text
from nircli.model.primitives import PORTS
from nircli.render.captions import node_caption
from nircli.render.pictures.folds import with_unchanged_runs_folded
from nircli.render.pictures.parts import Arrow, Drawing, DrawnNode, Form, Status
from nircli.render.verdicts import summary
from nircli.render.wording import relative_text


def model_drawing(
    graph: Graph, marked: Collection[str] = (), marked_edges: Collection[Edge] = ()
) -> Drawing:
    """Draw every node and edge. The marks are paths, and pairs of paths."""
    builder = _Builder(frozenset(marked), frozenset(marked_edges))
    boxes = [builder.box(graph, "")] if graph.is_bare else builder.level(graph, "")
    return Drawing(graph.label, tuple(boxes), tuple(builder.arrows))


def diff_drawing(report: Report) -> Drawing:
    """Draw the second model, with what was removed put back, and long unchanged runs folded."""
    builder = _DiffBuilder(report)
    if "" not in report.pairs:
        # A bare node does not pair with a graph. An absent file is an empty graph: leave it out.
        sides = (report.a, Status.REMOVED), (report.b, Status.ADDED)
        boxes = [builder.unpaired_box("", status) for root, status in sides if list(root)]
    else:
        # The root gets a box, beside its nodes, only if it is a bare node or has changed.
        root = builder.paired_box("")
        boxes = list(root.contents)
        if report.a.is_bare or root.status is Status.CHANGED:
            boxes.insert(0, replace(root, contents=()))
    title = f"{report.a.label} → {report.b.label}"
    return with_unchanged_runs_folded(
        Drawing(title, tuple(boxes), tuple(builder.arrows), (summary(report),))
    )


class _Builder:
    """Makes boxes, and gathers the arrows between them."""

    def __init__(self, marked: Collection[str] = (), marked_edges: Collection[Edge] = ()) -> None:
        self.arrows: list[Arrow] = []
        self._marked, self._marked_edges = marked, marked_edges
        self._keys = (f"n{number}" for number in count())

    def level(self, root: Graph, path: str, status: Status = Status.PLAIN) -> list[DrawnNode]:
        level = root.level(path)
        boxes = {name: self.box(root, join(path, name), status) for name in level.order}
        for name in sorted(level.users.keys() - boxes.keys()):
            boxes[name] = self.missing_box(path, name)
        arrows, closing = [], _closing_edges(level)
        for source, target in level.edges:
            is_marked = (join(path, source), join(path, target)) in self._marked_edges
            look = Status.MATCHED if is_marked else status
            arrows.append((boxes[source], boxes[target], look, (source, target) in closing))
        self.connect(list(boxes.values()), arrows)
        return list(boxes.values())

    def box(self, root: Graph, path: str, status: Status = Status.PLAIN) -> DrawnNode:
        """Draw a node and all that it holds, with one status."""
        box = self.empty_box(root, path, Status.MATCHED if path in self._marked else status)
        if is_graph(root[path]):
            return replace(box, contents=tuple(self.level(root, path, status)))
        return box

    def empty_box(self, root: Graph, path: str, status: Status) -> DrawnNode:
        form = Form.PORT if root[path].type in PORTS else Form.NODE
        caption = node_caption(root, path)
        return DrawnNode(next(self._keys), path, _name(root, path), (caption,), status, form)

    def missing_box(self, level_path: str, name: str) -> DrawnNode:
        path = join(level_path, name)
        return DrawnNode(next(self._keys), path, name, ("no such node",), Status.MISSING)

    def connect(
        self, boxes: list[DrawnNode], edges: list[tuple[DrawnNode, DrawnNode, Status, bool]]
    ) -> None:
        """Add arrows in the order of the boxes. The order of edges in a file has no meaning."""
        place = {box: index for index, box in enumerate(boxes)}
        ordered = sorted(edges, key=lambda edge: (place[edge[0]], place[edge[1]], edge[2]))
        for (source, target, status, closes_loop), copies in Counter(ordered).items():
            self.arrows.append(Arrow(source.key, target.key, status, copies, closes_loop))


class _DiffBuilder(_Builder):
    def __init__(self, report: Report) -> None:
        super().__init__()
        self._a = report.a
        self._b = report.b
        self._pairs = report.pairs
        self._listed = Counter((c.kind, c.node, c.source, c.target) for c in report.changes)
        self._edits: dict[str | None, dict[str, None]] = defaultdict(dict)
        for change in report.changes:
            if change.kind is Kind.TYPE_CHANGED:
                self._edits[change.node][f"was {change.old}"] = None
            elif change.field is not None:
                self._edits[change.node][change.field] = None
        self._ranks: dict[str | None, str] = {}
        for rank, change in zip(
            ("most", "2nd most", "3rd most"), report.moved_most(), strict=False
        ):
            moved = f"{change.field} {relative_text(change.relative or 0)}"
            self._ranks.setdefault(change.node, f"moved {rank}: {moved}")

    def paired_level(self, path: str) -> list[DrawnNode]:
        """Draw the graph at `path` in A together with the same graph in B."""
        new_path = self._pairs[path]
        old, new = self._a.level(path), self._b.level(new_path)
        removed_edges = [e for e in old.edges if self._take(Kind.EDGE_REMOVED, path, e)]
        needed = {name for edge in removed_edges for name in edge}

        boxes: list[DrawnNode] = []
        in_old: dict[str, DrawnNode] = {}
        in_new: dict[str, DrawnNode] = {}
        for was, now in merged_order(old, new, paired_names(self._pairs, path, old)):
            if was is not None and now is not None:
                box = in_old[was] = in_new[now] = self.paired_box(join(path, was))
            elif now is not None:
                box = in_new[now] = self.unpaired_box(join(new_path, now), Status.ADDED)
            elif was is not None and (
                was in needed or self._has(Kind.NODE_REMOVED, join(path, was))
            ):
                box = in_old[was] = self.unpaired_box(join(path, was), Status.REMOVED)
            else:
                continue
            boxes.append(box)

        absent = (new.users.keys() - new.nodes.keys()) | (needed - old.nodes.keys())
        missing = {name: self.missing_box(new_path, name) for name in sorted(absent)}
        in_old, in_new = missing | in_old, missing | in_new
        old_loops, new_loops = _closing_edges(old), _closing_edges(new)
        edges = []
        for edge in removed_edges:
            edges.append((in_old[edge[0]], in_old[edge[1]], Status.REMOVED, edge in old_loops))
        for edge in new.edges:
            status = Status.ADDED if self._take(Kind.EDGE_ADDED, new_path, edge) else Status.PLAIN
            edges.append((in_new[edge[0]], in_new[edge[1]], status, edge in new_loops))
        boxes += missing.values()
        self.connect(boxes, edges)
        return boxes

    def paired_box(self, path: str) -> DrawnNode:
        """Draw the node at `path` in A as it is in B."""
        edits = self._edits[path]
        status = Status.RENAMED if self._has(Kind.NODE_RENAMED, path) else Status.PLAIN
        box = self.empty_box(self._b, self._pairs[path], Status.CHANGED if edits else status)
        old_name = _name(self._a, path)
        return replace(
            box,
            path=path,
            name=box.name if old_name == box.name else f"{old_name} → {box.name}",
            captions=(*box.captions, listing(edits, most=3), self._ranks.get(path, "")),
            contents=tuple(self.paired_level(path) if is_graph(self._a[path]) else ()),
        )

    def unpaired_box(self, path: str, status: Status) -> DrawnNode:
        """Draw a node that only one side has: B if it was added, A if it was removed."""
        root = self._b if status is Status.ADDED else self._a
        if self._has(Kind.NODE_ADDED if status is Status.ADDED else Kind.NODE_REMOVED, path):
            return self.box(root, path, status)
        box = self.box(root, path)
        return replace(box, captions=(*box.captions, f"{status}, but ignored"))

    def _has(self, kind: Kind, path: str) -> bool:
        return (kind, path, None, None) in self._listed

    def _take(self, kind: Kind, level_path: str, edge: Edge) -> bool:
        """Return whether the report lists this edge, and count one stored copy of it as drawn."""
        key = kind, None, join(level_path, edge[0]), join(level_path, edge[1])
        self._listed[key] -= 1
        return self._listed[key] >= 0


def _closing_edges(level: Graph) -> set[Edge]:
    """Return the edges that close a loop: those that lead back against the dataflow."""
    place = {name: index for index, name in enumerate(level.order_with_missing)}
    return {(source, target) for source, target in level.edges if place[target] <= place[source]}


def _name(root: Graph, path: str) -> str:
    return root.split(path)[1] if path else path_text(path)

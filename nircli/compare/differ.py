"""List the changes that a pairing of two models leaves, in dataflow order."""

from collections import Counter
from collections.abc import Iterator, Mapping

from nircli.compare.nodes import Comparison
from nircli.compare.options import By, ChangeClass
from nircli.compare.pairs import Pairing, merged_order, paired_names
from nircli.compare.report import Change, Kind
from nircli.model.graph import Edge, Graph
from nircli.model.names import join, natural_key

_Found = Iterator[tuple[Change, bool]]


class Differ:
    def __init__(self, comparison: Comparison, pairs: Pairing, *, detailed: bool) -> None:
        self.comparison = comparison
        self.pairs = pairs
        self.detailed = detailed
        self.ignores = comparison.ignores

    def changes(self) -> _Found:
        """Yield each change, and whether it is ignored. Tensors are read only when needed."""
        if "" in self.pairs:
            yield from self._paired("", "")
        else:
            yield self._removed("")
            yield self._added("")

    def _paired(self, path_a: str, path_b: str) -> _Found:
        yield from self.comparison.node_changes(path_a, path_b, detailed=self.detailed)
        old, new = self.comparison.a.nodes[path_a], self.comparison.b.nodes[path_b]
        if not (isinstance(old, Graph) and isinstance(new, Graph)):
            return
        names = paired_names(self.pairs, path_a, old)
        for name_a, name_b in merged_order(old, new, names):
            if name_a is None:
                yield self._added(join(path_b, name_b or ""))
            elif name_b is None:
                yield self._removed(join(path_a, name_a))
            else:
                inner_a, inner_b = join(path_a, name_a), join(path_b, name_b)
                if name_a != name_b:
                    yield from self._renamed(inner_a, inner_b)
                yield from self._paired(inner_a, inner_b)
        yield from self._edges(path_a, old, path_b, new, names)

    def _removed(self, path: str) -> tuple[Change, bool]:
        is_port = self.comparison.a_has_port(path)
        node = self.comparison.a.nodes[path]
        change = Change(Kind.NODE_REMOVED, _class_of(is_port), path, type=node.type)
        return self._with_ignored(change, self.ignores.hides_node(path, None))

    def _added(self, path: str) -> tuple[Change, bool]:
        is_port = self.comparison.b_has_port(path)
        node = self.comparison.b.nodes[path]
        change = Change(Kind.NODE_ADDED, _class_of(is_port), path, type=node.type)
        return self._with_ignored(change, self.ignores.hides_node(None, path))

    def _renamed(self, path_a: str, path_b: str) -> _Found:
        options = self.comparison.options
        is_port = self.comparison.a_has_port(path_a) or self.comparison.b_has_port(path_b)
        if options.by is not By.STRUCTURE or (is_port and options.port_names_count):
            kind = ChangeClass.INTERFACE if is_port else ChangeClass.NAMES
            change = Change(Kind.NODE_RENAMED, kind, path_a, to=path_b)
            yield self._with_ignored(change, self.ignores.hides_node(path_a, path_b))

    def _with_ignored(self, change: Change, at_ignored_node: bool) -> tuple[Change, bool]:
        return change, at_ignored_node or change.change_class in self.ignores.classes

    def _edges(
        self, path_a: str, old: Graph, path_b: str, new: Graph, names: Mapping[str, str]
    ) -> _Found:
        # A name that is missing on both sides is the same missing name.
        taken = set(names.values())
        missing = (n for n in old.users.keys() - old.nodes.keys() if n not in new.nodes)
        forward = {**{name: name for name in missing if name not in taken}, **names}
        backward = {name_b: name_a for name_a, name_b in forward.items()}

        def is_ignored(name_a: str | None, name_b: str | None) -> bool:
            return self.ignores.hides_node(
                name_a and join(path_a, name_a), name_b and join(path_b, name_b)
            )

        removed = _extra_edges(old, new, forward)
        for edge in removed:
            hidden = any(is_ignored(name, forward.get(name)) for name in edge)
            yield self._with_ignored(_edge_change(Kind.EDGE_REMOVED, path_a, edge), hidden)
        if len(old.edges) - len(removed) == len(new.edges):
            return  # the kept edges are all that B has
        for edge in _extra_edges(new, old, backward):
            hidden = any(is_ignored(backward.get(name), name) for name in edge)
            yield self._with_ignored(_edge_change(Kind.EDGE_ADDED, path_b, edge), hidden)


def is_clean(comparison: Comparison, pairs: Pairing, *, names_count: bool = True) -> bool:
    """Whether this pairing leaves no change that counts."""
    return all(
        hidden or (change.kind is Kind.NODE_RENAMED and not names_count)
        for change, hidden in Differ(comparison, pairs, detailed=False).changes()
    )


def _class_of(is_port: bool) -> ChangeClass:
    return ChangeClass.INTERFACE if is_port else ChangeClass.STRUCTURE


def _extra_edges(level: Graph, other: Graph, names: Mapping[str, str]) -> list[Edge]:
    """The edges of `level` that `other` does not have as often, in dataflow order."""
    theirs: Mapping[tuple[str | None, str | None], int] = Counter(other.edges)
    extra = [
        edge
        for edge, times in Counter(level.edges).items()
        for _ in range(times - theirs.get((names.get(edge[0]), names.get(edge[1])), 0))
    ]
    if not extra:
        return []
    place = {name: index for index, name in enumerate(level.order)}
    return sorted(
        extra, key=lambda edge: [(place.get(end, len(place)), natural_key(end)) for end in edge]
    )


def _edge_change(kind: Kind, path: str, edge: Edge) -> Change:
    source, target = join(path, edge[0]), join(path, edge[1])
    return Change(kind, ChangeClass.STRUCTURE, source=source, target=target)

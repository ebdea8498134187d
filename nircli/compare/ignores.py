"""Which changes the user asked to leave out."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from nircli.compare.options import Options
from nircli.compare.report import Caveat, CaveatKind, Change, Kind
from nircli.model.graph import Graph
from nircli.model.primitives import Extent
from nircli.model.selectors import matching

Selecting = Callable[[Graph, str], set[str]]


def selected(root: Graph, selector: str) -> set[str]:
    """The matching paths, and all inside them. The root stands only for its own fields, or `/`
    would silence the whole comparison."""
    paths = set(matching(root, selector))
    graphs = [(path, node) for path in paths if path and isinstance(node := root[path], Graph)]
    return paths.union(f"{path}/{inner}" for path, graph in graphs for inner in graph)


class Ignores:
    """`nodes_a` and `nodes_b` hold the paths of the ignored nodes."""

    def __init__(self, a: Graph, b: Graph, options: Options, select: Selecting) -> None:
        self.classes, self._options = options.ignore, options
        found = {s: (select(a, s), select(b, s)) for s in options.ignore_nodes}
        self._unused_selectors = tuple(s for s, paths in found.items() if not any(paths))
        self.nodes_a = frozenset(path for paths, _ in found.values() for path in paths)
        self.nodes_b = frozenset(path for _, paths in found.values() for path in paths)

    def hides_field(self, name: str) -> bool:
        return any(_covers(glob, name) for glob in self._options.ignore_fields)

    def hides_values(self, name: str) -> bool:
        return any(_covers(glob, name) for glob in self._options.ignore_values)

    def hides_node(self, path_a: str | None, path_b: str | None) -> bool:
        return path_a in self.nodes_a or path_b in self.nodes_b

    def hides(self, path_a: str, path_b: str, change: Change) -> bool:
        """Whether this change to a field of a paired node is left out."""
        is_a_shape = change.spec is not None and change.spec.extent is Extent.LENGTHS
        is_of_values = change.kind is Kind.VALUES_CHANGED and not is_a_shape
        return (
            change.change_class in self.classes
            or self.hides_node(path_a, path_b)
            or self.hides_field(change.field or "")
            or (is_of_values and self.hides_values(change.field or ""))
        )

    def unused(self, field_names: Iterable[str] | None) -> list[Caveat]:
        """Return a caveat for each flag with a selector or glob that matches nothing.

        Globs are passed over without `field_names`: configured ones matter only beside a change.
        """
        options, idle = self._options, {"--ignore-node": self._unused_selectors}
        globs = {"--ignore-field": options.ignore_fields, "--ignore-values": options.ignore_values}
        if field_names is not None and any(globs.values()):
            known = set(field_names)
            for flag, given in globs.items():
                idle[flag] = tuple(g for g in given if not any(_covers(g, n) for n in known))
        return [Caveat(CaveatKind.UNUSED_IGNORE, v, flag) for flag, v in idle.items() if v]


def _covers(glob: str, name: str) -> bool:
    """A glob that names a group, such as `metadata`, covers what is in it."""
    return fnmatchcase(name, glob) or fnmatchcase(name, f"{glob}/*")

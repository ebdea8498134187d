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
    """Return the paths that match, and all paths inside them.

    The root stands only for its own fields. Otherwise `/` would hide the whole comparison.
    """
    paths = set(matching(root, selector))
    graphs = [(path, node) for path in paths if path and isinstance(node := root[path], Graph)]
    return paths.union(f"{path}/{inner}" for path, graph in graphs for inner in graph)


class Ignores:
    """What to leave out of one comparison. `nodes_a` and `nodes_b` are the ignored paths."""

    def __init__(self, a: Graph, b: Graph, options: Options, select: Selecting) -> None:
        self.classes = options.ignore
        self._options = options
        found = {each: (select(a, each), select(b, each)) for each in options.ignore_nodes}
        self._unused_selectors = tuple(each for each, paths in found.items() if not any(paths))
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

        Globs are checked only if `field_names` is given. They often come from the configuration,
        and are worth a note only if there is a change.
        """
        unused = {"--ignore-node": self._unused_selectors}
        globs_of = {
            "--ignore-field": self._options.ignore_fields,
            "--ignore-values": self._options.ignore_values,
        }
        if field_names is not None and any(globs_of.values()):
            known = set(field_names)
            for flag, globs in globs_of.items():
                unused[flag] = tuple(
                    glob for glob in globs if not any(_covers(glob, name) for name in known)
                )
        return [
            Caveat(CaveatKind.UNUSED_IGNORE, words, flag) for flag, words in unused.items() if words
        ]


def _covers(glob: str, name: str) -> bool:
    """A glob that names a group, such as `metadata`, covers what is in it."""
    return fnmatchcase(name, glob) or fnmatchcase(name, f"{glob}/*")

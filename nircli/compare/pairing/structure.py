"""`--by structure`: search for any pairing that leaves no change."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import cache, partial

import numpy as np

from nircli.compare.content import Content, is_annotation, setting_value
from nircli.compare.differ import is_clean
from nircli.compare.nodes import Comparison
from nircli.compare.options import ChangeClass
from nircli.compare.pairing.auto import align, same_names_and_edges
from nircli.compare.pairing.isomorphism import Budget, OutOfBudgetError, find_isomorphism
from nircli.compare.pairs import Pairing, is_graph, pair_by_name
from nircli.compare.tensors.hashing import canonical_bytes
from nircli.compare.tensors.sampling import sample
from nircli.errors import NirError
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.node import Node
from nircli.model.primitives import PORTS
from nircli.model.summary import is_filled_with
from nircli.model.tensor import Tensor

_BASE_STEPS = 4_000_000
_STEPS_PER_ITEM = 200


def pair_by_structure(comparison: Comparison) -> Pairing:
    """Return a pairing that leaves no change, or else that of `auto`. The differ verifies it."""
    a = comparison.a.root
    b = comparison.b.root
    options = comparison.options
    if same_names_and_edges(a, b) and is_clean(comparison, by_name := pair_by_name(a, b)):
        return by_name
    aligned = cache(partial(align, comparison))
    # Here values cannot be used as colours, so the nearest values are the best first guess.
    is_loose = options.tolerance or options.ignore_nodes
    if is_loose and is_clean(comparison, aligned()):
        return aligned()
    size = sum(len(level.nodes) + len(level.edges) for _, level in a.levels())
    budget = Budget(_BASE_STEPS + _STEPS_PER_ITEM * size)
    # If the names of ports count, first try to keep them.
    attempts = (True, False) if options.port_names_count else (False,)
    try:
        for pin_ports in attempts:
            search = _Search(comparison, budget, aligned() if is_loose else {}, pin_ports)
            if (pairs := search.pair("", "")) is not None:
                return pairs
    except OutOfBudgetError:
        if not is_clean(comparison, aligned(), names_count=False):
            raise NirError(
                f"cannot tell whether {a.label} and {b.label} have the same structure",
                "the search ran out of budget: too many nodes look alike",
                hint="--by auto, which always answers, or fewer ignores and tolerances",
            ) from None
    return aligned()


class _Search:
    def __init__(
        self, comparison: Comparison, budget: Budget, hints: Pairing, pin_ports: bool
    ) -> None:
        self.comparison = comparison
        self.budget = budget
        self.hints = hints
        self.ignores = comparison.ignores
        self.pin_ports = pin_ports
        self.pair = cache(self._pair)
        self.colour = cache(_Colours(comparison).of_node)

    def _pair(self, path_a: str, path_b: str) -> dict[str, str] | None:
        """Pair these two nodes and all inside them; None if they cannot be the same."""
        old, new = self.comparison.a.nodes[path_a], self.comparison.b.nodes[path_b]
        if is_graph(old) != is_graph(new) or not self.comparison.agree(path_a, path_b):
            return None
        if not (isinstance(old, Graph) and isinstance(new, Graph)):
            return {path_a: path_b}
        names = self._pair_names(path_a, old, path_b, new)
        if names is None:
            return None
        pairs = {path_a: path_b}
        for name_a, name_b in names.items():
            inner_a, inner_b = join(path_a, name_a), join(path_b, name_b)
            if name_a in old.nodes:
                pairs |= self.pair(inner_a, inner_b) or {}
            elif _is_plain(name_a):
                pairs[inner_a] = inner_b
        return pairs

    def _pair_names(
        self, path_a: str, old: Graph, path_b: str, new: Graph
    ) -> dict[str, str] | None:
        """Pair one level. Ignored nodes are left out or, if that fails, may pair with any node."""
        all_a, all_b = _vertices(old), _vertices(new)
        kept_a = [name for name in all_a if join(path_a, name) not in self.ignores.nodes_a]
        kept_b = [name for name in all_b if join(path_b, name) not in self.ignores.nodes_b]
        search = partial(self._isomorphism, path_a, old, path_b, new)
        if (found := search(kept_a, kept_b, self._vertex_colour)) is not None:
            left_out = set(all_a).difference(kept_a) & set(all_b).difference(kept_b)
            return found | {name: name for name in left_out}
        if (kept_a, kept_b) == (all_a, all_b):
            return None
        return search(all_a, all_b, lambda _content, _path, level, name: name in level.nodes)

    def _vertex_colour(self, content: Content, path: str, level: Graph, name: str) -> Hashable:
        if name not in level.nodes:
            return "missing", _is_plain(name) or name
        pinned = self.pin_ports and not path and level.nodes[name].type in PORTS
        return self.colour(content, join(path, name)), pinned and name

    def _isomorphism(
        self,
        path_a: str,
        old: Graph,
        path_b: str,
        new: Graph,
        names_a: list[str],
        names_b: list[str],
        colour: Callable[[Content, str, Graph, str], Hashable],
    ) -> dict[str, str] | None:
        def compatible(i: int, j: int) -> bool:
            inner_a, inner_b = join(path_a, names_a[i]), join(path_b, names_b[j])
            return names_a[i] not in old.nodes or self.pair(inner_a, inner_b) is not None

        if len(names_a) != len(names_b):
            return None
        self.budget.spend(len(names_a))
        index_b = {join(path_b, name): j for j, name in enumerate(names_b)}
        guesses = (self.hints.get(join(path_a, name), join(path_b, name)) for name in names_a)
        found = find_isomorphism(
            (
                [colour(self.comparison.a, path_a, old, name) for name in names_a],
                [colour(self.comparison.b, path_b, new, name) for name in names_b],
            ),
            (_edge_counts(old, names_a), _edge_counts(new, names_b)),
            compatible,
            {i: index_b[guess] for i, guess in enumerate(guesses) if guess in index_b},
            self.budget,
        )
        return None if found is None else {names_a[i]: names_b[j] for i, j in found.items()}


def _vertices(level: Graph) -> list[str]:
    return [*level.order, *sorted(level.users.keys() - level.nodes.keys())]


def _is_plain(missing_name: str) -> bool:
    """Whether a missing name may pair with another. If not, it looks like the path of a node."""
    return bool(missing_name) and "/" not in missing_name


def _edge_counts(level: Graph, names: list[str]) -> Counter[tuple[int, int]]:
    index = {name: i for i, name in enumerate(names)}
    return Counter((index[a], index[b]) for a, b in level.edges if a in index and b in index)


class _Colours:
    """Colours: what two nodes must share to be the same. Leaving something out is always safe."""

    def __init__(self, comparison: Comparison) -> None:
        self.ignores = comparison.ignores
        self.options = comparison.options
        self._numbers: dict[Hashable, int] = {}
        self._known: dict[Hashable, Hashable] = {}

    def of_node(self, content: Content, path: str) -> int:
        node = content.nodes[path]
        colour: Hashable = is_graph(node)
        if not self._may_differ(content, path):
            if (key := content.key(path)) not in self._known:
                found = (self._of_field(node, *field) for field in content.fields(path).items())
                self._known[key] = node.type, frozenset(filter(None, found))
            colour = self._known[key]
        if isinstance(node, Graph) and not self.options.ignore_nodes:
            inner = sorted(self.of_node(content, join(path, name)) for name in node.nodes)
            colour = colour, tuple(inner), len(node.edges)
        return self._numbers.setdefault(colour, len(self._numbers))

    def _may_differ(self, content: Content, path: str) -> bool:
        """Whether its type and fields are ignored. Any top-level node may replace a port."""
        ignored = self.ignores.classes
        return ChangeClass.STRUCTURE in ignored or (
            ChangeClass.INTERFACE in ignored and path in content.root.nodes
        )

    def _of_field(self, node: Node, name: str, tensor: Tensor) -> Hashable:
        ignored, tolerance = self.ignores.classes, self.options.tolerance
        any_values = ChangeClass.VALUES in ignored or self.ignores.hides_values(name)
        any_dtype = ChangeClass.DTYPE in ignored
        spec = node.specs.get(name)
        if name == node.inferable or self.ignores.hides_field(name):
            return None
        if is_annotation(name) and ChangeClass.METADATA in ignored:
            return None
        if (setting := setting_value(node, name, tensor)) is not None:
            return name, self.ignores.hides_values(name) or setting
        default = spec.default if spec else None
        if default is not None and (any_values or tolerance or is_filled_with(tensor, default)):
            return None
        content = None
        # A tolerance is not transitive, so values under one cannot be a colour.
        if not any_values and not (tolerance and (tensor.is_float or any_dtype)):
            values = sample(tensor)
            content = canonical_bytes(values.astype(np.float64) if tensor.is_numeric else values)
        return name, tensor.shape, any_dtype or tensor.dtype, content

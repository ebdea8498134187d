"""Find the changes between two paired nodes. The cheapest tests come first, and values last."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from nircli.compare.content import Content, Inferred, is_annotation, setting_value
from nircli.compare.ignores import Ignores, Selecting, selected
from nircli.compare.options import ChangeClass, Options
from nircli.compare.report import Change, Kind, Statistics
from nircli.compare.tensors.patterns import reshaping_pattern, value_pattern
from nircli.compare.tensors.values import measure, provably_equal, values_equal
from nircli.model.graph import Graph
from nircli.model.names import natural_key
from nircli.model.node import Node
from nircli.model.primitives import PORTS
from nircli.model.resolve import setting_spec
from nircli.model.tensor import Tensor


class Comparison:
    """Two models, the options, and what is already known of their tensors."""

    def __init__(self, a: Graph, b: Graph, options: Options, select: Selecting = selected) -> None:
        self.a, self.b = Content(a), Content(b)
        self.options = options
        self.ignores = Ignores(a, b, options, select)
        self._equal: dict[tuple[Tensor, Tensor], bool] = {}

    def agree(self, path_a: str, path_b: str) -> bool:
        """Whether the two nodes have the same type and fields, apart from what is ignored."""
        return all(hidden for _, hidden in self.node_changes(path_a, path_b, detailed=False))

    def node_changes(
        self, path_a: str, path_b: str, *, detailed: bool
    ) -> Iterator[tuple[Change, bool]]:
        """Yield each change, and whether it is ignored. `detailed` adds statistics."""
        if self.a.key(path_a) == self.b.key(path_b):
            return
        old, new = self.a.nodes[path_a], self.b.nodes[path_b]
        if old.type != new.type:
            is_port = self.a_has_port(path_a) or self.b_has_port(path_b)
            kind = ChangeClass.INTERFACE if is_port else ChangeClass.STRUCTURE
            hidden = kind in self.ignores.classes or self.ignores.hides_node(path_a, path_b)
            yield Change(Kind.TYPE_CHANGED, kind, path_a, old=old.type, new=new.type), hidden
        before, after = self.a.fields(path_a), self.b.fields(path_b)
        names = [
            name
            for name, tensor in before.items()
            if name not in after or not provably_equal(tensor, after[name])
        ]
        names += [name for name in after if name not in before]
        for name in sorted(names, key=partial(field_order, new)):
            sides = before.get(name), after.get(name)
            for change in self._field_changes(path_a, path_b, name, *sides):
                hidden = self.ignores.hides(path_a, path_b, change)
                if found := self._confirmed(change, detailed and not hidden):
                    yield found, hidden

    def a_has_port(self, path: str) -> bool:
        return _is_port(self.a.root, path)

    def b_has_port(self, path: str) -> bool:
        return _is_port(self.b.root, path)

    def _field_changes(
        self, path_a: str, path_b: str, name: str, old: Tensor | None, new: Tensor | None
    ) -> Iterator[Change]:
        """Yield one field's changes. A change of values is only possible: see `_confirmed`."""
        stored_old = None if isinstance(old, Inferred) else old
        stored_new = None if isinstance(new, Inferred) else new
        if stored_old is None and stored_new is None:
            return
        # Every change to metadata, to a port's shape, or from a default has one fixed class.
        fixed_class = ChangeClass.METADATA if is_annotation(name) else None
        places = (self.a, path_a), (self.b, path_b)
        node_a, node_b = self.a.nodes[path_a], self.b.nodes[path_b]
        spec = node_b.specs.get(name) or node_a.specs.get(name) or setting_spec(node_b, name)
        if name == "shape" and (self.a_has_port(path_a) or self.b_has_port(path_b)):
            fixed_class = ChangeClass.INTERFACE
        if spec and spec.default is not None and not spec.is_setting:
            if all(each.is_unsaid(path, name, self.options.tolerance) for each, path in places):
                return
            is_default = [each.is_unsaid(path, name) for each, path in places]
            if any(is_default) and all(each.could_be_default(path, name) for each, path in places):
                fixed_class = ChangeClass.VALUES
                # A default counts as absent, so its dtype matters only beside a change of values.
                if ChangeClass.VALUES in self.ignores.classes:
                    stored_old = None if is_default[0] else old
                    stored_new = None if is_default[1] else new
            elif None in (old, new):
                spec = replace(spec, default=None)
        change = partial(
            Change, node=path_a, field=name, before=stored_old, after=stored_new, spec=spec
        )
        structure = fixed_class or ChangeClass.STRUCTURE

        old_setting = setting_value(node_a, name, old) if old else None
        new_setting = setting_value(node_b, name, new) if new else None
        if old_setting is not None and old_setting == new_setting:
            return
        if stored_old is None or stored_new is None:
            yield change(Kind.FIELD_ADDED if stored_old is None else Kind.FIELD_REMOVED, structure)
        elif old_setting is not None and new_setting is not None:
            was, now = _as_written(stored_old), _as_written(stored_new)
            yield change(
                Kind.VALUES_CHANGED,
                structure,
                old=was,
                new=now,
                statistics=_setting_statistics(was, now),
            )
        else:
            if stored_old.dtype != stored_new.dtype:
                dtype = (
                    ChangeClass.METADATA
                    if fixed_class is ChangeClass.METADATA
                    else ChangeClass.DTYPE
                )
                yield change(Kind.DTYPE_CHANGED, dtype, old=stored_old.dtype, new=stored_new.dtype)
            if stored_old.shape != stored_new.shape:
                was, now = list(stored_old.shape), list(stored_new.shape)
                yield change(Kind.SHAPE_CHANGED, structure, old=was, new=now)
            else:
                yield change(Kind.VALUES_CHANGED, fixed_class or ChangeClass.VALUES)

    def _confirmed(self, change: Change, detailed: bool) -> Change | None:
        """Read the values that a change needs. Return None if they turn out to be equal."""
        old = change.before
        new = change.after
        tolerance = self.options.tolerance
        if old is None or new is None or change.statistics or change.kind is Kind.DTYPE_CHANGED:
            return change
        if change.kind is Kind.SHAPE_CHANGED:
            return replace(change, pattern=reshaping_pattern(old, new)) if detailed else change
        if detailed and not self._equal.get((old, new)):
            if measured := measure(old, new, tolerance, self.options.watcher):
                pattern = value_pattern(old, new, measured)
                return replace(change, statistics=measured.statistics, pattern=pattern)
            return None
        if (old, new) not in self._equal:
            self._equal[old, new] = values_equal(old, new, tolerance)
        return None if self._equal[old, new] else change


def field_order(node: Node, name: str) -> tuple[bool, int, tuple[str, str]]:
    """A sort key: a primitive's own fields in the table's order, other fields, then metadata."""
    known = list(node.specs)
    return (
        is_annotation(name),
        known.index(name) if name in known else len(known),
        natural_key(name),
    )


def _is_port(root: Graph, path: str) -> bool:
    node = root.nodes.get(path)
    return node is not None and node.type in PORTS


def _as_written(setting: Tensor) -> Any:
    values = setting.read()
    return values.ravel().tolist() if setting.ndim else values.item()


def _setting_statistics(old: Any, new: Any) -> Statistics:
    """Count how many of a setting's values differ. How far they moved means nothing."""
    size = max(len(side) if isinstance(side, list) else 1 for side in (old, new))
    was, now = (side if isinstance(side, list) else [side] * size for side in (old, new))
    shared = sum(one == other for one, other in zip(was, now, strict=False))
    return Statistics(max(1, size - shared), max(1, size))

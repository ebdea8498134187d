"""What an edit did: frozen data, from which it is judged, printed and logged."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from nircli.model.editable import Connection
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.passes import Refusal as Refusal

if TYPE_CHECKING:
    from nircli.compare.report import Report

# For a path before an edit, the same node's path after it; None if the node is gone.
Paths = Mapping[str, str | None]


class RemarkKind(Enum):
    CARRIED = auto()
    DEFAULTED = auto()
    DROPPED = auto()
    CONVERTED = auto()
    UNSPELLED = auto()
    CUT_OFF = auto()
    PRUNED = auto()
    LEFT_OUTSIDE = auto()
    NO_PLACE = auto()
    JOINED = auto()
    ORIGIN = auto()
    OFF_PATH = auto()
    STAMPED = auto()
    FIXED = auto()
    NOT_CARRIED = auto()
    QUANTIZED = auto()
    DEAD = auto()
    IDLE = auto()
    FUSED = auto()
    TOO_NEW = auto()
    READING_KEPT = auto()
    KEPT = auto()
    FITTED = auto()
    CHOSEN = auto()


class Remark(NamedTuple):
    """Something that the diff does not show. `subject` is a node's path or a file's name."""

    kind: RemarkKind
    subject: str
    items: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Edit:
    """A finished edit: the model before and after, and what happened.

    `action` completes "cannot ...". A node that `moved` leaves out keeps its name.

    `others` are further models that went into the result whole, and may bring their own faults.
    """

    action: str
    before: Graph
    after: Graph
    moved: Paths = field(default_factory=dict)
    connections: tuple[Connection, ...] = ()
    notes: tuple[Remark, ...] = ()
    others: tuple[tuple[Graph, Paths], ...] = ()

    @cached_property
    def paths(self) -> Paths:
        return follow(self.before, self.after, self.moved)

    def report(self) -> "Report":
        """The diff, with nodes paired as the edit moved them."""
        # Every run makes an edit, to fix faults, and none of them needs the differ.
        from nircli.compare.diff import diff_paired

        pairs = {"": ""}
        for path, level in self.before.levels():
            if path not in pairs:
                continue
            successor = self.after.level(pairs[path])
            now = {join(pairs[path], name): node for name, node in successor.nodes.items()}
            for name, node in level.nodes.items():
                new = self.paths[join(path, name)]
                if new in now and isinstance(node, Graph) == isinstance(now[new], Graph):
                    pairs[join(path, name)] = new
        return diff_paired(self.before, self.after, pairs)


def follow(before: Graph, after: Graph, moved: Paths) -> dict[str, str | None]:
    """Return every node's new path. Those not in `moved` keep their name within their graph."""
    paths: dict[str, str | None] = {"": ""}
    for path, level in before.levels():
        home = paths[path]
        for name in level.nodes:
            kept = join(home, name) if home is not None and join(home, name) in after else None
            paths[join(path, name)] = moved.get(join(path, name), kept)
    return paths


def storage_details(root: Graph) -> set[tuple[object, ...]]:
    """What an edit can change without a diff seeing it: ids, empty groups, and how a default is
    spelled."""
    layout: set[tuple[object, ...]] = set()
    for path, node in (("", root), *root.walk()):
        layout.add((path, node.id, frozenset(node.empty_groups)))
        layout.update((path, name, each.shape, each.dtype) for name, each in node.fields.items())
    return layout

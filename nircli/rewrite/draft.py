"""An edit under way: the model between ops, and what there is to say about them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

from nircli.model.blocks import Shape
from nircli.model.editable import EditableGraph
from nircli.model.graph import Graph
from nircli.model.names import path_text
from nircli.model.node import Node
from nircli.model.ops import Op, PutNode
from nircli.model.passes import Dropped, Moved, Step, Together
from nircli.model.shapes import NodeShapes
from nircli.rewrite.connections import changed_connections
from nircli.rewrite.edit import Edit, Paths, Refusal, Remark, RemarkKind, follow
from nircli.rewrite.ids import Ids
from nircli.rules.checked_model import CheckedModel

# A rewrite of a whole model. It changes nothing where it yields no op.
Pass = Callable[[Graph], Iterable[Step | Remark]]
# A pass may need a round for each node, and these more. One that needs still more never ends.
_SPARE_ROUNDS = 100


class Draft:
    """A model that is being edited.

    `moved` has the new path of each node that changed its path, by the old one.
    """

    def __init__(self, before: Graph, action: str) -> None:
        self.before, self.action = before, action
        self.ids = Ids(before)
        self.moved: dict[str, str | None] = {}
        self._notes: dict[tuple[RemarkKind, str], dict[str, None]] = {}
        self._root = EditableGraph(before)
        self._result: Graph | None = before

    @cached_property
    def shapes(self) -> Mapping[str, NodeShapes]:
        """The shapes that `nir check` sees, so that a new node does not inherit a batch axis."""
        return CheckedModel(self.before).shapes

    def output_of(self, path: str) -> Shape | None:
        return self.shapes[path].output if path in self.shapes else None

    @cached_property
    def spells_out_resets(self) -> bool:
        return any("v_reset" in node.fields for _, node in self.before.walk())

    def level(self, path: str) -> EditableGraph:
        return self._root.at(path)

    def place(self, path: str) -> tuple[EditableGraph, str]:
        """Return the graph that holds this node, and its name there."""
        if not path:
            raise not_a_node()
        parent, name = self.before.split(path)
        return self.level(parent), name

    def apply(self, *changes: Op) -> None:
        self._root.apply(*changes)
        self._result = None

    def add(self, level: str, wanted: str, node: Node) -> str:
        """Add a new node under `wanted` or a free name like it, and return that name."""
        name = self.level(level).free_name(wanted)
        self.apply(PutNode(level, name, self.ids.admit(node)))
        return name

    def run(self, rewrite: Pass) -> bool:
        """Run a pass on the model as it now is, and return whether that changed it."""
        graph = self.result()
        for _ in self._rounds():
            if self._run_once(rewrite):
                break
        return self._result is not graph

    def _run_once(self, rewrite: Pass) -> bool:
        """Carry out what the pass asks for. Return False if some of it must wait for a new run."""
        touched: set[str] = set()
        is_done = True
        for step in list(rewrite(self.result())):
            match step:
                case Remark():
                    self.note(*step)
                case Dropped(path, field):
                    self.note(RemarkKind.TOO_NEW, field, [path_text(path)])
                case Moved(paths):
                    self.follow(paths)
                case Together(touches, ops):
                    if touched.isdisjoint(touches):
                        touched.update(touches)
                        self.apply(*ops)
                    else:
                        is_done = False
                case _:
                    self.apply(step)
        return is_done

    def settle(self, passes: Sequence[Pass]) -> None:
        """Run the passes, from the first again after each change, until none changes anything."""
        for _ in self._rounds():
            if not any(map(self.run, passes)):
                break

    def _rounds(self) -> Iterator[int]:
        """Count the rounds of a loop over passes, and stop one that would never end."""
        yield from range(_SPARE_ROUNDS)
        yield from range(sum(1 for _ in self.result().walk()))
        raise RuntimeError(f"the passes that {self.action} keep changing the model")

    def follow(self, moves: Mapping[str, str | None]) -> None:
        """Note that the nodes now at these paths have moved, or are gone."""
        origins = {now: path for path, now in self.moved.items() if now is not None}
        self.moved |= {
            origins.get(now, now): new
            for now, new in moves.items()
            if now in origins or now in self.before
        }

    def note(self, kind: RemarkKind, subject: str, items: Iterable[str]) -> None:
        for item in items:
            self._notes.setdefault((kind, subject), {})[item] = None

    def result(self) -> Graph:
        self._result = self._result or self._root.finished()
        return self._result

    def edit(self, others: Sequence[tuple[Graph, Paths]] | None = None) -> Edit:
        """Finish. An edit that takes nodes from one graph to another gives `others`, even if it
        brings in no other model: its log is then read off the edges before and after."""
        after, log = self.result(), self._root.log
        if others is not None:
            paths = follow(self.before, after, self.moved)
            log = list(changed_connections([(self.before, paths), *others], after))
        notes = tuple(Remark(*key, tuple(items)) for key, items in self._notes.items())
        return Edit(
            self.action, self.before, after, self.moved, tuple(log), notes, (*(others or ()),)
        )


def not_a_node() -> Refusal:
    return Refusal("/ is the whole model", hint="a node inside it; `nir show` lists them")


@contextmanager
def drafting(root: Graph, action: str) -> Iterator[Draft]:
    """Start an edit. A `Refusal` inside becomes an error that names the edit and the file."""
    try:
        yield Draft(root, action)
    except Refusal as refusal:
        raise refusal.of(action, root) from None

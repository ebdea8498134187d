"""What a pass can ask for besides single ops. `rewrite.draft.Draft` carries these out."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from nircli.errors import NirError
from nircli.model.graph import Graph
from nircli.model.ops import Op


class Together(NamedTuple):
    """Ops that are right only while the nodes at the paths in `touches` are as the pass saw them.

    If earlier ops of the same pass touched one of those, these are left, and the pass runs again.
    """

    touches: Collection[str]
    ops: Sequence[Op]


class Moved(NamedTuple):
    """The new path of each node that the pass moved; None for one that is gone."""

    paths: Mapping[str, str | None]


class Dropped(NamedTuple):
    """A field that the pass removed, since the reader of the file would refuse it."""

    path: str
    field: str


Step = Op | Together | Moved | Dropped


class Refusal(Exception):
    """Why an edit cannot be made, from code that knows neither the edit nor the file."""

    def __init__(self, *causes: str, hint: str) -> None:
        super().__init__(*causes)
        self.hint = hint

    def of(self, action: str, root: Graph) -> NirError:
        return NirError(f"cannot {action} in {root.label}", *self.args, hint=self.hint)

"""What a habit of an importer consists of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.prediction import Import, Prediction
from nircli.model.graph import Graph
from nircli.model.ops import Op
from nircli.model.passes import Step


class Needs(IntEnum):
    """What a pass of `nir convert` needs. Passes run in this order."""

    SOURCE = auto()  # every node is at the path that it has in the source
    FLAT = auto()  # for an importer, no subgraph is left; the pass may add a Scale
    NO_SCALES = auto()  # for an importer, every gain is in weights; the pass may add weights
    ALL_NODES = auto()  # no pass adds a node any more
    FINAL_NAMES = auto()  # every node has its last name, and the edges their last order
    FINAL_GRAPH = auto()  # subgraphs are back, and only the way of storing may change


class Port(NamedTuple):
    """The two frameworks of one `nir convert`."""

    source: Framework
    target: Framework


class Repair(NamedTuple):
    """A pass of `nir convert`. Most need a flat graph, which only an importer is given."""

    needs: Needs
    rewrite: Callable[[Graph, Port], Iterable[Step]]
    is_for_importers: bool = True


class Surprise(NamedTuple):
    """A node that a habit gives another meaning than the format does.

    `own` says what the framework makes of it, and `usual` what every other reader does.
    `advice` is for a file that means the usual thing, if `nir convert` cannot port that.
    """

    node: str
    own: str
    usual: str
    advice: str | None = None


@dataclass(frozen=True, eq=False)
class Habit:
    """One thing that an importer does in its own way: how to predict it, and how to fix it.

    `applies` tells from a framework's file whether it has this habit.

    `predict` says what goes wrong in a file, and the `repairs` prevent that. If the habit changes
    what a graph means, `read` gives the ops that write down this meaning, and `surprises` tells
    the user where that matters.
    """

    name: str
    applies: Callable[[Framework], bool]
    predict: Callable[[Import], Iterable[Prediction]] | None = None
    repairs: tuple[Repair, ...] = ()
    read: Callable[[Graph, Framework], Iterable[Op]] | None = None
    surprises: Callable[[Graph], Iterable[Surprise]] | None = None


def has(quirk: Quirk) -> Callable[[Framework], bool]:
    return lambda framework: quirk in framework.quirks

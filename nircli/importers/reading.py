"""The graph that a framework really builds from a file."""

from collections.abc import Iterator

from nircli.frameworks.framework import Framework
from nircli.importers.habit import Habit, Surprise
from nircli.model.editable import apply
from nircli.model.graph import Graph


def as_read(graph: Graph, framework: Framework) -> Graph:
    """Return a graph that means, to any reader, what `graph` means to this framework.

    `graph` must have no batch axes. Nodes keep their paths, and those that the framework leaves
    out are removed. If no habit changes the meaning, the result is `graph` itself.
    """
    for habit in _habits_of(framework):
        if habit.read:
            graph = apply(graph, habit.read(graph, framework))
    return graph


def surprises_of(graph: Graph, framework: Framework) -> Iterator[tuple[Habit, Surprise]]:
    """Yield the nodes that mean something else to this framework than to the format."""
    for habit in _habits_of(framework):
        if habit.surprises:
            yield from ((habit, surprise) for surprise in habit.surprises(graph))


def _habits_of(framework: Framework) -> list[Habit]:
    # Most runs are of a trainer without quirks, and need not wait for the habits to be imported.
    if not (framework.quirks or framework.is_importer or framework.fuses_loops):
        return []
    from nircli.importers.registry import habits_of

    return habits_of(framework)

"""The graph that a framework really builds from a file."""

from nircli.frameworks.framework import Framework, OtherTypes, Quirk
from nircli.importers.habits import channels_last, one_chain, other_types, recurrent_layers
from nircli.model.editable import apply
from nircli.model.graph import Graph


def as_read(graph: Graph, framework: Framework) -> Graph:
    """Return a graph that means, to any reader, what `graph` means to this framework.

    `graph` must have no batch axes. Nodes keep their paths, and those that the framework leaves
    out are removed. If no habit changes the meaning, the result is `graph` itself.
    """
    if Quirk.RECURRENT_LAYERS in framework.quirks:
        graph = apply(graph, recurrent_layers.read(graph, framework))
    if Quirk.BUILDS_ONE_CHAIN in framework.quirks:
        graph = apply(graph, one_chain.read(graph, framework))
    if framework.other_types is OtherTypes.SKIPPED:
        graph = apply(graph, other_types.read(graph, framework))
    if Quirk.CHANNELS_LAST in framework.quirks:
        graph = apply(graph, channels_last.read(graph, framework))
    return graph

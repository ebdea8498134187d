"""Giving each layer a core of its own, which is a bipartite matching."""

from collections.abc import Iterator

from nircli.chips.chip_model import Layer
from nircli.chips.description import Chip, Core
from nircli.chips.problems import Problem
from nircli.errors import listing


def unplaced(layers: list[Layer], chip: Chip) -> Iterator[Problem]:
    rooms = {layer.path: _roomy(layer, chip.cores) for layer in layers}
    for layer in layers:
        if not rooms[layer.path]:
            message = f"{layer.path} needs {_needs(layer)}, and no core of {chip.name} has both"
            yield Problem(layer.path, message, "fewer channels, or a smaller kernel or feature map")
    if len(layers) > len(chip.cores):
        message = f"the model needs {len(layers):,} cores, but {chip.name} has {len(chip.cores)}"
        yield Problem("", message, "fewer weight layers: each takes a core")
        return
    cores = _matching(rooms)
    holders = {core: path for path, core in cores.items()}
    for layer in layers:
        if rooms[layer.path] and layer.path not in cores:
            room = rooms[layer.path]
            message = f"{layer.path} needs {_needs(layer)}; the cores of {chip.name} with room"
            message += f" ({listing(map(str, room))}) are needed for"
            message += f" {listing(holders[core] for core in room)}"
            yield Problem(layer.path, message, "making one of those layers smaller")


def _roomy(layer: Layer, cores: tuple[Core, ...]) -> list[int]:
    return [
        number
        for number, core in enumerate(cores)
        if layer.kernel_memory <= core.kernel_memory and layer.neuron_memory <= core.neuron_memory
    ]


def _needs(layer: Layer) -> str:
    return f"{layer.kernel_memory:,} kernel entries and {layer.neuron_memory:,} neuron entries"


def _matching(rooms: dict[str, list[int]]) -> dict[str, int]:
    import networkx as nx

    # Layers are negative numbers, not names, so that the result does not depend on string hashes.
    numbers = {~number: path for number, path in enumerate(rooms)}
    choices: nx.Graph[int] = nx.Graph()
    choices.add_nodes_from(numbers)
    choices.add_edges_from((n, core) for n, path in numbers.items() for core in rooms[path])
    matched = nx.bipartite.hopcroft_karp_matching(choices, top_nodes=numbers)
    return {path: matched[number] for number, path in numbers.items() if number in matched}

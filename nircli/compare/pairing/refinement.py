"""Colour refinement: split vertices until those of one colour have the same coloured neighbours."""

from collections.abc import Hashable, Mapping, Sequence

# For each vertex, (neighbour, label). Labels are powers of two so far apart that a sum of them
# says how many there are of each.
Neighbours = Mapping[int, Sequence[tuple[int, int]]]
_LABEL_BITS = 32


def labelled_links(size: int, edges: Mapping[tuple[int, int], int]) -> Neighbours:
    """List each vertex's neighbours. A label stands for the number of edges in each direction."""
    labels: dict[tuple[int, int], int] = {}
    links: dict[int, list[tuple[int, int]]] = {vertex: [] for vertex in range(size)}

    def link(near: int, far: int, times: tuple[int, int]) -> None:
        if times not in labels:
            labels[times] = 1 << (_LABEL_BITS * len(labels))
        links[near].append((far, labels[times]))

    for (source, target), times in edges.items():
        back = edges.get((target, source), 0)
        link(source, target, (times, back))
        if not back:
            link(target, source, (0, times))
    return links


def refine(colours: Mapping[int, Hashable], links: Neighbours) -> list[set[int]]:
    """Return the coarsest stable partition of the vertices.

    After a split, all parts but the largest are examined again. So the time is almost linear, even
    on a chain, where refining round by round is quadratic.
    """
    groups: dict[Hashable, set[int]] = {}
    for vertex, colour in colours.items():
        groups.setdefault(colour, set()).add(vertex)
    cells = list(groups.values())
    cell_of = {vertex: index for index, cell in enumerate(cells) for vertex in cell}
    waiting = dict.fromkeys(range(len(cells)))
    while waiting:
        sums: dict[int, int] = {}
        for vertex in cells[waiting.popitem()[0]]:
            for neighbour, label in links[vertex]:
                sums[neighbour] = sums.get(neighbour, 0) + label
        touched: dict[int, dict[int, list[int]]] = {}
        for vertex, total in sums.items():
            touched.setdefault(cell_of[vertex], {}).setdefault(total, []).append(vertex)
        for index, by_sum in touched.items():
            cell, parts = cells[index], list(by_sum.values())
            if sum(map(len, parts)) == len(cell):
                parts.pop()
                if not parts:
                    continue
            pieces = [index]
            for part in parts:
                cell.difference_update(part)
                cell_of.update(dict.fromkeys(part, len(cells)))
                pieces.append(len(cells))
                cells.append(set(part))
            if index not in waiting:
                pieces.remove(max(pieces, key=lambda piece: len(cells[piece])))
            waiting.update(dict.fromkeys(pieces))
    return cells

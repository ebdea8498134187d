"""Dataflow order: producers before their users, each branch together, a loop before its users."""

from collections.abc import Callable, Collection, Iterable, Mapping

from nircli.model.names import natural_key

_Neighbours = Mapping[str, list[str]]


def dataflow_order(
    users: _Neighbours, producers: _Neighbours, inputs: Collection[str]
) -> list[str]:
    def start_key(name: str) -> tuple[bool, bool, tuple[str, str]]:
        return name not in inputs, bool(producers[name]), natural_key(name)

    users = {name: _sorted(found, natural_key) for name, found in users.items()}
    sources = [name for name, found in producers.items() if not found]
    order = _topological(users, sorted(sources, key=start_key))
    if len(order) < len(users):
        starts = sorted(users, key=start_key)
        order = _topological(_without_back_edges(_loops_first(users), starts), starts)
    return order


def _sorted(names: list[str], key: Callable[[str], tuple[object, ...]]) -> list[str]:
    return sorted(names, key=key) if len(names) > 1 else names


def _topological(users: _Neighbours, starts: Iterable[str]) -> list[str]:
    """Sort depth first, so that a branch stays together. Nodes in or after a cycle are left out."""
    waiting = dict.fromkeys(users, 0)
    for found in users.values():
        for user in found:
            waiting[user] += 1
    ready = [name for name in starts if not waiting[name]][::-1]
    order = []
    while ready:
        name = ready.pop()
        order.append(name)
        for user in reversed(users[name]):
            waiting[user] -= 1
            if not waiting[user]:
                ready.append(user)
    return order


def _loops_first(users: _Neighbours) -> dict[str, list[str]]:
    """Each name's users, starting with those that lead back to it."""
    import networkx as nx

    network: nx.DiGraph[str] = nx.DiGraph(dict[str, Iterable[str]](users))
    components = nx.strongly_connected_components(network)
    loop = {name: number for number, names in enumerate(components) for name in names}
    return {
        name: sorted(found, key=lambda user: loop[user] != loop[name])
        for name, found in users.items()
    }


def _without_back_edges(users: _Neighbours, starts: Iterable[str]) -> dict[str, list[str]]:
    """Each name's users, without the edges that close a loop in a depth-first search."""
    forward: dict[str, list[str]] = {}
    for start in starts:
        if start in forward:
            continue
        forward[start] = []
        trail = {start: iter(users[start])}
        while trail:
            name = next(reversed(trail))
            user = next(trail[name], None)
            if user is None:
                trail.popitem()
            elif user not in trail:
                forward[name].append(user)
                if user not in forward:
                    forward[user] = []
                    trail[user] = iter(users[user])
    return forward

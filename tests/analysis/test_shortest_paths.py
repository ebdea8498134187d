import random
from itertools import pairwise

import networkx as nx

from nircli.analysis.shortest_paths import PathTree
from tests.support.transducers import arcs_of, random_transducer, weight


def test_weights_agree_with_networkx_and_come_lightest_first():
    rng = random.Random(0)
    for _ in range(500):
        transducer = random_transducer(rng, cyclic=True)
        plain = nx.MultiDiGraph()
        plain.add_node(0)
        plain.add_weighted_edges_from((a.source, a.target, a.weight) for a in arcs_of(transducer))
        distances = nx.single_source_bellman_ford_path_length(plain, 0)
        tree = PathTree(transducer, 0)
        found = {arc.target: total for total, arc in tree.accepted()}
        assert found == {s: d for s, d in distances.items() if s and s in transducer.accepts}
        assert list(found.values()) == sorted(found.values())
        for state, total in found.items():
            path = tree.path_to(state)
            assert (path[0].source, path[-1].target, weight(path)) == (0, state, total)
            assert all(a.target == b.source for a, b in pairwise(path))

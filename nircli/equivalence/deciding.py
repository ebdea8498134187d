"""Whether two normal forms are the same, over every pairing of their layers."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nircli.equivalence.correspondence import Correspondence, Orders, are_alike
from nircli.equivalence.normal_form import NormalForm, NormalLayer
from nircli.equivalence.ordering import SearchBudget, guessed_orders, searched_orders
from nircli.equivalence.verifying import apart, is_disproved, mismatches
from nircli.model.primitives import PORTS
from nircli.model.tensor import Array

DEFAULT_RTOL = 1e-5
_RANKS = np.linspace(0, 1, 9)


class Decision(NamedTuple):
    """If the forms are not `same`, the rest is the best guess at what stands for what."""

    same: bool
    both: Correspondence
    orders: Orders


def decide(a: NormalForm, b: NormalForm, guess: Mapping[str, str], rtol: float) -> Decision:
    """`guess` pairs the layers. Other pairings are tried before the answer is no."""
    first = Correspondence(a, b, guess)
    orders = guessed_orders(first)
    pairs = (pair for layer in first.layers.values() for pair in layer.incoming)
    budget = SearchBudget(sum(pair.kernels[0].weight.size for pair in pairs if pair.kernels))
    if (found := _proof(first, orders, rtol, budget)) is not None:
        return Decision(True, first, found)
    for pairing in _other_pairings(a, b, guess, rtol, budget):
        budget.spend(len(pairing) * 100_000)
        both = Correspondence(a, b, pairing)
        if (found := _proof(both, guessed_orders(both), rtol, budget)) is not None:
            return Decision(True, both, found)
    return Decision(False, first, orders)


def _proof(both: Correspondence, guess: Orders, rtol: float, budget: SearchBudget) -> Orders | None:
    if not both.is_complete or (disproved := is_disproved(both, guess, rtol)):
        return None
    if disproved is None:
        return guess
    # Under a wide tolerance, the order as stored may fit where the nearest one does not.
    if guess and not any(mismatches(both, {}, rtol)):
        return {}
    return searched_orders(both, rtol, budget)


def profile(layer: NormalLayer) -> dict[str, Array]:
    """Return ranks of a layer's fields and of its response to an input of all 1: whatever the
    order of the neurons, and however its maps are written."""
    parts = [each(np.ones((each.inputs, 1)))[:, 0] for each in layer.maps.values()]
    values = {
        **layer.fields,
        "response": sum([*parts, *layer.biases.values()], np.zeros(layer.size)),
    }
    return {name: np.quantile(each, _RANKS, method="nearest") for name, each in values.items()}


def _other_pairings(
    a: NormalForm, b: NormalForm, tried: Mapping[str, str], rtol: float, budget: SearchBudget
) -> Iterator[dict[str, str]]:
    def kind(form: NormalForm, other: NormalForm, path: str) -> Hashable:
        layer, namesake = form.layers[path], other.layers.get(path)
        keeps_name = layer.node.type in PORTS and namesake and namesake.node.type == layer.node.type
        return layer.node.type, layer.size, path if keeps_name else None

    kinds = [{p: kind(form, other, p) for p in form.layers} for form, other in ((a, b), (b, a))]
    if Counter(kinds[0].values()) != Counter(kinds[1].values()):
        return
    import networkx as nx

    profiles = cache(profile)

    def fit(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
        budget.spend(0)
        x, y = ours["layer"], theirs["layer"]
        if ours["kind"] != theirs["kind"] or not are_alike(x, y):
            return False
        maps, biases = (
            [*x.maps.values(), *y.maps.values()],
            [*x.biases.values(), *y.biases.values()],
        )
        reach = sum(each.inputs for each in maps) + len(biases)
        scale = reach * max(
            [each.bound() for each in maps] + [np.abs(each).max() for each in biases], default=0
        )
        return not any(
            apart(values, profiles(y)[name], rtol, scale if name == "response" else 0).any()
            for name, values in profiles(x).items()
        )

    networks: list[nx.DiGraph[str]] = [nx.DiGraph(), nx.DiGraph()]
    for network, form, labels in zip(networks, (a, b), kinds, strict=True):
        network.add_nodes_from((p, {"layer": x, "kind": labels[p]}) for p, x in form.layers.items())
        network.add_edges_from(form.edges())
    for pairing in nx.isomorphism.DiGraphMatcher(networks[0], networks[1], fit).isomorphisms_iter():
        if pairing != tried:
            yield pairing

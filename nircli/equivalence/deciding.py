"""Whether two normal forms are the same, over every pairing of their layers."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nircli.equivalence.correspondence import Correspondence, Orders, are_alike
from nircli.equivalence.layers import NormalLayer
from nircli.equivalence.normal_form import NormalForm
from nircli.equivalence.ordering import SearchBudget, guessed_orders, searched_orders
from nircli.equivalence.tolerance import Tolerance
from nircli.equivalence.verifying import is_disproved, mismatches
from nircli.model.primitives import PORTS, Family
from nircli.model.tensor import Array

_RANKS = np.linspace(0, 1, 9)


class Decision(NamedTuple):
    """If the forms are not `same`, the rest is the best guess at a pairing."""

    same: bool
    both: Correspondence
    orders: Orders


def decide(
    a: NormalForm, b: NormalForm, guess: Mapping[str, str], tolerance: Tolerance
) -> Decision:
    """Decide whether two forms are the same. `guess` is the first pairing of layers to try."""
    first = Correspondence(a, b, guess)
    orders = guessed_orders(first)
    pairs = (pair for layer in first.layers.values() for pair in layer.incoming)
    budget = SearchBudget(sum(pair.weight_count for pair in pairs))
    if (found := _proof(first, orders, tolerance, budget)) is not None:
        return Decision(True, first, found)
    for pairing in _pairings(a, b, tolerance, budget):
        if pairing == guess:
            continue
        budget.spend(len(pairing) * 100_000)
        both = Correspondence(a, b, pairing)
        if (found := _proof(both, guessed_orders(both), tolerance, budget)) is not None:
            return Decision(True, both, found)
    return Decision(False, first, orders)


def _proof(
    both: Correspondence, guess: Orders, tolerance: Tolerance, budget: SearchBudget
) -> Orders | None:
    """Return orders of the neurons under which every number agrees, if there are any."""
    if not both.is_complete or (disproved := is_disproved(both, guess, tolerance)):
        return None
    if disproved is None:
        return guess
    # Under a wide tolerance, the order as stored may fit where the nearest one does not.
    if guess and not any(mismatches(both, {}, tolerance)):
        return {}
    return searched_orders(both, tolerance, budget)


def profile(layer: NormalLayer) -> dict[str, Array]:
    """Return quantiles of a layer's fields, and of its response to an input of all 1.

    They do not depend on the order of the neurons, or on how the maps are written.
    """
    response = np.zeros(layer.size)
    for linear in layer.maps.values():
        response += linear(np.ones((linear.inputs, 1)))[:, 0]
    for bias in layer.biases.values():
        response += bias.values
    values = {**layer.fields, "response": response}
    return {name: np.quantile(each, _RANKS, method="nearest") for name, each in values.items()}


def _label(layer: NormalLayer, other: NormalForm) -> Hashable:
    """Return what a layer must share with its partner in the `other` form."""
    node, same_name = layer.node, other.layers.get(layer.path)
    keeps_name = node.type in PORTS and same_name and same_name.node.type == node.type
    kind = node.is_a(Family.SPIKING) if node.is_a(Family.NEURON) else node.type
    return kind, layer.size, tuple(layer.rules.items()), layer.path if keeps_name else None


def _response_limit(a: NormalLayer, b: NormalLayer, tolerance: Tolerance) -> float:
    """Return how far the responses of two layers can be apart, if their weights all agree."""
    maps, biases = [*a.maps.values(), *b.maps.values()], [*a.biases.values(), *b.biases.values()]
    sizes = [each.bound() for each in maps] + [each.terms.max() for each in biases]
    terms = (sum(each.inputs for each in maps) + len(biases)) * max(sizes, default=0)
    return float(tolerance.rtol * terms + tolerance.rounding(terms))


def _pairings(
    a: NormalForm, b: NormalForm, tolerance: Tolerance, budget: SearchBudget
) -> Iterator[dict[str, str]]:
    """Yield each pairing of the layers that keeps the edges, and that their profiles allow."""
    labels_a = {path: _label(layer, b) for path, layer in a.layers.items()}
    labels_b = {path: _label(layer, a) for path, layer in b.layers.items()}
    if Counter(labels_a.values()) != Counter(labels_b.values()):
        return
    import networkx as nx

    profile_of = cache(profile)

    def may_pair(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
        budget.spend(0)
        x, y = ours["layer"], theirs["layer"]
        if ours["label"] != theirs["label"] or not are_alike(x, y):
            return False
        of_x, of_y = profile_of(x), profile_of(y)
        if np.abs(of_x["response"] - of_y["response"]).max() > _response_limit(x, y, tolerance):
            return False
        shared = x.fields.keys() & y.fields.keys()
        return not any(tolerance.apart(of_x[name], of_y[name]).any() for name in shared)

    def network(form: NormalForm, labels: Mapping[str, Hashable]) -> "nx.DiGraph[str]":
        found: nx.DiGraph[str] = nx.DiGraph()
        for path, layer in form.layers.items():
            found.add_node(path, layer=layer, label=labels[path])
        found.add_edges_from(form.edges())
        return found

    matcher = nx.isomorphism.DiGraphMatcher(network(a, labels_a), network(b, labels_b), may_pair)
    yield from matcher.isomorphisms_iter()

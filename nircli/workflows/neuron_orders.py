"""Finding the hidden layers whose neurons only changed places."""

from collections.abc import Mapping
from math import prod

import numpy as np

from nircli.equivalence.correspondence import Correspondence
from nircli.equivalence.maps import Undecided
from nircli.equivalence.normal_form import normal_form
from nircli.equivalence.ordering import guessed_orders
from nircli.frameworks.reading import ReadingOptions, reading_of
from nircli.frameworks.trainers import FORMAT
from nircli.model.tensor import Array
from nircli.simulate.program import Program


def neuron_orders(
    first: Program, second: Program, pairs: Mapping[str, str], layers: list[str]
) -> dict[str, Array]:
    """Return the order of each hidden layer whose weights say that it was reordered."""
    a, b = first.circuit, second.circuit
    if not any(prod(a.resolved[path].output) > 1 for path in layers):
        return {}
    # The order is the same under every reading, and shows best when both have the same one.
    reading = reading_of(a, ReadingOptions(like=FORMAT, dt=first.dt))
    try:
        with np.errstate(all="ignore"):
            old, new = normal_form(a, reading), normal_form(b, reading)
            known = {o: n for o, n in pairs.items() if o in old.layers and n in new.layers}
            both = Correspondence(old, new, known)
            orders = guessed_orders(both)
    except Undecided:
        return {}
    return {
        p: both.layers[p].reordered(orders, both.layers[p].a.size) for p in layers if p in orders
    }

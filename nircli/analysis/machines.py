"""A model and a pattern as transducers: from edges to nodes, and from nodes to terms.

Each can be built `backward`, to read walks from their last node to their first.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import count

from nircli.analysis.terms import Anything, Choice, Expression, Series, Term
from nircli.analysis.transducer import EPSILON, Arc, Transducer
from nircli.circuit.circuit import Circuit

# A step weighs 1, and `_` slightly more. So any other term is preferred where it can match the
# node, but a longer walk is never preferred.
_WILDCARD_WEIGHT = 2.0**-24

_BEFORE = "before"


def model_transducer(circuit: Circuit, wanted: Collection[str], *, backward: bool) -> Transducer:
    """Build the transducer from a model's edges to its nodes. A state is a node's path.

    Arcs into the ports of subgraphs emit nothing. Nodes that are not `wanted` are left out. There
    is no start state until `beginning_at` adds some.
    """
    steps = circuit.steps
    unwanted = set(steps).difference(wanted)
    arcs = []
    for source, target, edge in dict.fromkeys(circuit.wires):
        if source in unwanted or target in unwanted:
            continue
        if backward:
            source, target = target, source
        is_step = target in steps
        arcs.append(Arc(source, target, edge, target if is_step else EPSILON, float(is_step)))
    return Transducer.of(arcs, (), wanted)


def beginning_at(model: Transducer, paths: Iterable[str]) -> Transducer:
    """Add a start state for each of `paths`, so that walks begin at those nodes."""
    arcs = [Arc((_BEFORE, path), path, EPSILON, path, 1.0) for path in paths]
    return model.restarted(arcs, (arc.source for arc in arcs))


def pattern_transducer(
    expression: Expression, usable: Collection[Term], *, backward: bool
) -> Transducer:
    """Build a pattern's transducer by Thompson's construction. Only `usable` terms get an arc."""
    start, accept = 0, 1
    fresh = count(2)

    def between(part: Expression, source: int, target: int) -> Iterable[Arc]:
        # Parts of a choice share their ends, so a loop always gets states of its own.
        if isinstance(part, Term):
            if part in usable:
                weight = _WILDCARD_WEIGHT if isinstance(part, Anything) else 0.0
                yield Arc(source, target, part, part, weight)
        elif isinstance(part, Series):
            states = [source, *(next(fresh) for _ in part.parts[1:]), target]
            for number, each in enumerate(part.parts[::-1] if backward else part.parts):
                yield from between(each, states[number], states[number + 1])
        elif isinstance(part, Choice):
            for each in part.parts:
                yield from between(each, source, target)
        elif not part.many:
            yield from between(part.part, source, target)
            yield Arc(source, target)
        elif part.optional or isinstance(part.part, Term):
            loop = next(fresh)
            if part.optional:
                yield Arc(source, loop)
            else:
                yield from between(part.part, source, loop)
            yield from between(part.part, loop, loop)
            yield Arc(loop, target)
        else:
            head, tail = next(fresh), next(fresh)
            yield from between(part.part, head, tail)
            yield from (Arc(source, head), Arc(tail, head), Arc(tail, target))

    return _shortened(list(between(expression, start, accept)), start, accept)


def _shortened(arcs: list[Arc], start: int, accept: int) -> Transducer:
    """Remove needless epsilon arcs, since composition would repeat each for every node.

    A state whose only way in is an epsilon is merged with the state before it. A state with an
    epsilon to the accepting state becomes accepting itself.
    """
    ways_in = Counter(arc.target for arc in arcs)
    epsilons = [arc for arc in arcs if arc.input is EPSILON]
    needless = {arc for arc in epsilons if arc.target == accept or ways_in[arc.target] == 1}
    before = {arc.target: arc.source for arc in needless}

    def merged(state: int) -> int:
        while state in before:
            state = before[state]
        return state

    kept = (replace(arc, source=merged(arc.source)) for arc in arcs if arc not in needless)
    accepts = (merged(arc.source) for arc in epsilons if arc.target == accept)
    return Transducer.of(kept, [start], [accept, *accepts])

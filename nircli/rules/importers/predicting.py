"""Everything that an importer will do with a file."""

import re
from collections.abc import Iterator

from nircli.circuit.circuit import lower
from nircli.errors import listing
from nircli.frameworks.framework import Framework, Quirk
from nircli.model.graph import Graph
from nircli.model.shapes import infer_shapes
from nircli.rules.finding import Effect, Finding
from nircli.rules.importers.layout import layout_predictions
from nircli.rules.importers.nodes import node_predictions
from nircli.rules.importers.prediction import Prediction
from nircli.rules.upstream.nodes import fields_unknown_to_1_0_4
from nircli.rules.upstream.refusals import VALID, refusals

_REASON = re.compile(r"nir\.read refuses .*?: ")


def importer_findings(root: Graph, fixed: Graph, framework: Framework) -> Iterator[Finding]:
    """`fixed` is `root` without its batch axes. Errors come first."""
    circuit = lower(fixed)
    found = [*_reading(root, fixed, framework)]
    if not root.is_bare:
        found += [
            *node_predictions(root, circuit, framework),
            *layout_predictions(circuit, framework),
        ]
    found.sort(key=lambda each: list(Effect).index(each.effect))
    return (each.finding(framework, root.label) for each in found)


def _reading(root: Graph, fixed: Graph, framework: Framework) -> Iterator[Prediction]:
    for each in refusals(root) if Quirk.USES_NIR_READ in framework.quirks else ():
        reason = _REASON.sub("", each.message, count=1)
        text = f"starts with nir.read, which refuses the file: {reason}"
        hint = None if _is_fixed(each, root, fixed) else f"what `nir check` says under {each.rule}"
        yield Prediction(Effect.REFUSED, each.node, text, hint, each.field, ("read", each.rule))
    if Quirk.PINS_OLD_NIR in framework.quirks:
        newer = [
            (path, name) for path, node in root.walk() for name in fields_unknown_to_1_0_4(node)
        ]
        if newer:
            names = listing(dict.fromkeys(name.partition("/")[0] for _, name in newer))
            places = listing(dict.fromkeys(path for path, _ in newer), most=3)
            yield Prediction(
                Effect.CONVENTION,
                newer[0][0],
                f"pins nir 1.0.4, which cannot read the {names} of {places}",
                cause="pinned",
            )


def _is_fixed(refusal: Finding, root: Graph, fixed: Graph) -> bool:
    """Whether the refusal is for how something is written, and not for a fault in the model."""
    if root.is_bare or refusal.rule not in (VALID, "scalar-field", "shape-mismatch"):
        return False
    if refusal.rule == VALID:
        node = root[refusal.node]
        sides = node.fields["weight"].shape[2:] if "weight" in node.fields else ()
        # Zeros can make a kernel square only if they go evenly on both sides.
        is_uneven = len(sides) == 2 and sum(sides) % 2
        return bool(refusal.node) and not is_uneven and "/" not in root.split(refusal.node)[1]
    shapes = infer_shapes(fixed)
    ends = ((shapes[wire.source].output, shapes[wire.target].input) for wire in lower(fixed).wires)
    return all(given == taken is not None for given, taken in ends)

"""`pins-nir-1.0.4`: the framework installs a release of `nir` that cannot read newer fields."""

from collections.abc import Iterator

from nircli.errors import listing
from nircli.frameworks.framework import Quirk
from nircli.importers.habit import Habit, Needs, Port, Repair, has
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.releases import fields_unknown_to_1_0_4
from nircli.model.graph import Graph
from nircli.model.ops import SetFields
from nircli.model.passes import Dropped, Step


def predict(case: Import) -> Iterator[Prediction]:
    newer = [(p, name) for p, node in case.stored.walk() for name in fields_unknown_to_1_0_4(node)]
    if newer:
        names = listing(dict.fromkeys(name.partition("/")[0] for _, name in newer))
        places = listing(dict.fromkeys(path for path, _ in newer), most=3)
        text = f"pins nir 1.0.4, which cannot read the {names} of {places}"
        yield Prediction(Effect.CONVENTION, newer[0][0], text, cause="pinned")


def drop_newer_fields(graph: Graph, port: Port) -> Iterator[Step]:
    """Drop the fields that 1.0.4 refuses. By now, the neurons need no `v_reset`."""
    for path, node in graph.walk():
        if names := fields_unknown_to_1_0_4(node):
            yield SetFields(path, dict.fromkeys(names))
            yield from (Dropped(path, name) for name in names)


HABIT = Habit(
    Quirk.PINS_OLD_NIR,
    has(Quirk.PINS_OLD_NIR),
    predict,
    (Repair(Needs.FINAL_GRAPH, drop_newer_fields),),
)

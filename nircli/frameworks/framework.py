"""Reading a framework's file, and refusing any mistake in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from nircli.frameworks.formulas import Formula
from nircli.frameworks.neuron_models import NeuronModel, Reset, parse_neuron_model, variable_names
from nircli.model.primitives import GRAPH, PORTS, PRIMITIVES, Family
from nircli.toml_files import (
    SchemaError,
    built_in_names,
    load_data_file,
    table_of,
    text_of,
    texts_of,
)

_HOME = Path(__file__).parent / "data"
_NEURONS = [name for name, each in PRIMITIVES.items() if Family.NEURON in each.families]
_KEYS = (
    "name",
    "title",
    "kind",
    "sources",
    "dt",
    "order",
    "loop-start",
    "subtraction",
    "types",
    "other-types",
    "pads-sum-pools",
    "fuses-loops",
    "neurons",
    "needs",
    "misreads",
    "cautions",
    "quirks",
)


class Kind(StrEnum):
    """What a file describes: an importer, a framework in training, or only some equations."""

    IMPORTER = "importer"
    TRAINER = "trainer"
    EQUATIONS = "equations"


class OtherTypes(StrEnum):
    """What a framework does with a node whose type it does not have."""

    REFUSED = "refused"
    CUT = "cut"
    SKIPPED = "skipped"


class Quirk(StrEnum):
    """A habit that no formula can state. Each has a module in `nircli.importers.habits`."""

    USES_NIR_READ = "uses-nir-read"
    PINS_OLD_NIR = "pins-nir-1.0.4"
    BUILDS_IN_NAME_ORDER = "builds-in-name-order"
    FLATTEN_COUNTS_BATCH = "flatten-counts-batch"
    NEEDS_ARRAYS = "needs-arrays"
    REFUSES_BOOLEANS = "refuses-booleans"
    BUILDS_ONE_CHAIN = "builds-one-chain"
    RECURRENT_LAYERS = "recurrent-layers"
    CHANNELS_LAST = "channels-last"
    PAIRS_LI_AND_THRESHOLD = "pairs-li-and-threshold"
    IGNORES_DILATION = "ignores-dilation"
    PADS_POOLS_AS_SAME = "pads-pools-as-same"
    REFUSES_BIG_ENDIAN = "refuses-big-endian"
    REFUSES_BIG_ENDIAN_WEIGHTS = "refuses-big-endian-weights"
    NEEDS_FLOAT_WEIGHTS = "needs-float-weights"
    RUNS_OWN_LOOPS = "runs-own-loops"
    TAKES_SINGLE_POOL_SIZES = "takes-single-pool-sizes"


class Need(NamedTuple):
    """A test that nodes of these types must pass. `wording` follows the framework's name.

    If the importer `raises` no error where a need is not met, it computes something of no use.
    """

    types: tuple[str, ...]
    test: Formula
    wording: str
    raises: bool = True

    @property
    def is_about_shape(self) -> bool:
        return bool(self.test.names) and self.test.names <= {"axes", "size"}

    @property
    def is_about_place(self) -> bool:
        """Whether it asks for a shape or a position in the graph, which no field can give."""
        return not self.test.names.isdisjoint(("axes", "size", "feeds_output"))


@dataclass(frozen=True, eq=False)
class Framework:
    """A framework, as its TOML file describes it.

    `dt` is None where the model's file decides, and a formula where each layer has its own.

    `types` leaves out ports and subgraphs.
    """

    name: str
    title: str
    kind: Kind
    dt: float | Formula | None
    is_depth_first: bool
    loops_start_with_bias: bool
    subtraction: Reset
    types: tuple[str, ...]
    other_types: OtherTypes
    pads_sum_pools: bool
    fuses_loops: bool
    neurons: Mapping[str, NeuronModel]
    needs: tuple[Need, ...]
    misreads: tuple[Need, ...]
    cautions: tuple[Need, ...]
    quirks: frozenset[Quirk]

    @property
    def is_importer(self) -> bool:
        return self.kind is Kind.IMPORTER

    @property
    def cuts(self) -> bool:
        return self.other_types is OtherTypes.CUT


def is_framework_file(document: Mapping[str, Any]) -> bool:
    return isinstance(document.get("neurons"), dict)


def built_in_frameworks() -> list[str]:
    """Return the names that `--like` takes."""
    return built_in_names(_HOME)


def load_framework(name: str | PathLike[str], folder: Path = Path()) -> Framework:
    """Return a built-in framework by its name, or a file's, whose path starts at `folder`."""
    return load_data_file(name, folder, _HOME, "framework", parse_framework)


def parse_framework(document: dict[str, Any], stem: str) -> Framework:
    top = table_of(document, "the file", _KEYS)

    def choice(key: str, *choices: str) -> str:
        return text_of(top.get(key, choices[0]), key, choices)

    def switch(key: str, default: bool) -> bool:
        if type(value := top.get(key, default)) is not bool:
            raise SchemaError(f"{key} takes true or false, not {value!r}", f"{key} = true")
        return value

    texts_of(top.get("sources", []), "sources")
    name = text_of(top.get("name", stem), "name") or stem
    models = table_of(top.get("neurons", {}), "[neurons]", _NEURONS)
    others = [kind for kind in PRIMITIVES if kind not in (*_NEURONS, *PORTS, GRAPH)]
    if not models:
        raise SchemaError("it describes no neuron", "a table such as [neurons.LIF]")
    types = (*texts_of(top.get("types", others), "types", others), *models)
    quirks = frozenset(map(Quirk, texts_of(top.get("quirks", []), "quirks", list(Quirk))))
    # The default, for a file that does not state its kind.
    is_limited = Quirk.USES_NIR_READ in quirks or "Scale" not in types
    kind = top.get("kind", Kind.IMPORTER if is_limited else Kind.EQUATIONS)
    return Framework(
        name,
        text_of(top.get("title", name), "title"),
        Kind(text_of(kind, "kind", list(Kind))),
        _time_step(top.get("dt")),
        choice("order", "loops", "depth-first") == "depth-first",
        choice("loop-start", "zero", "bias") == "bias",
        Reset(choice("subtraction", Reset.SUBTRACT, Reset.SUBTRACT_NEXT_STEP)),
        types,
        OtherTypes(choice("other-types", *OtherTypes)),
        switch("pads-sum-pools", True),
        switch("fuses-loops", False),
        {kind: parse_neuron_model(kind, table) for kind, table in models.items()},
        _needs(top.get("needs", []), "[[needs]]"),
        _needs(top.get("misreads", []), "[[misreads]]"),
        _needs(top.get("cautions", []), "[[cautions]]"),
        quirks,
    )


def _time_step(written: object) -> float | Formula | None:
    if isinstance(written, str):
        formula = Formula(written, "dt", ("tau", "r"))
        return formula if formula.names else _time_step(float(formula({})))
    if written is None:
        return None
    if not isinstance(written, int | float) or not 0 < written < inf:
        raise SchemaError(
            f"dt cannot be {written!r}", "a number above 0, or a formula in tau and r"
        )
    return float(written)


def _needs(written: object, place: str) -> tuple[Need, ...]:
    if not isinstance(written, list):
        raise SchemaError(
            f"{place.strip('[]')} takes a list of tables", f"a {place} table for each"
        )
    found = []
    keys = ["types", "test", "wording"]
    if place == "[[needs]]":
        keys.append("otherwise")
    for table in (table_of(each, place, keys) for each in written):
        if not (types := texts_of(table.get("types"), f"types in {place}", PRIMITIVES)):
            raise SchemaError(f"types in {place} is empty", 'types = ["LIF"]')
        names = set.intersection(*map(variable_names, types))
        test = Formula(table.get("test"), f"test in {place}", names)
        wording = text_of(table.get("wording", f"needs {test.text}"), f"wording in {place}")
        otherwise = text_of(table.get("otherwise", "raises"), "otherwise", ("raises", "misbehaves"))
        found.append(Need(types, test, wording, otherwise == "raises"))
    return tuple(found)

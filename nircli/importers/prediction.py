"""A prediction about what an importer will do, and what it is made from."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from nircli.circuit.circuit import Circuit
    from nircli.frameworks.framework import Framework
    from nircli.model.graph import Graph

# The advice where nothing can be fixed. The finding spells out the command.
MEASURE_IT = "running both, to see what that costs"


class Effect(StrEnum):
    """What an importer does about something, from the worst to the mildest."""

    REFUSED = "refused"
    DROPPED = "dropped"
    CHANGED = "changed"
    CONVENTION = "convention"


class Prediction(NamedTuple):
    """One thing that an importer will do with a file.

    `text` follows the framework's name. `reason` names the habit, or the kind of difference.

    `advice` is what the user must do by hand. Without it, `nir convert` fixes this.
    Predictions with the same `cause` are reported once.
    """

    effect: Effect
    node: str
    text: str
    advice: str | None = None
    field: str | None = None
    cause: Hashable | None = None
    reason: str = ""


class ReadError(NamedTuple):
    """One reason why `nir.read` refuses a file. `rule` is the rule of `nir check` about it."""

    node: str
    field: str | None
    rule: str
    text: str


@dataclass(frozen=True, eq=False)
class Import:
    """A file on its way into an importer.

    `stored` is the model as it is in the file, and `circuit` the same without its batch axes.
    `trained` is the framework whose reading the importer should match.
    """

    stored: "Graph"
    circuit: "Circuit"
    framework: "Framework"
    trained: "Framework"
    read_errors: tuple[ReadError, ...] = ()

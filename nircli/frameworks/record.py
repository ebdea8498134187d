"""What a file's metadata says about how the model is to be run. It is data, and is never run.

What concerns one layer is stored on that layer, so that it follows it through edits and merges.
"""

import json
from collections.abc import Collection, Iterator
from math import inf

from nircli.errors import NirError, listing
from nircli.frameworks.recognising import Inference, infer
from nircli.frameworks.stored_layers import StoredModel
from nircli.frameworks.timestep import DT_FIELD, INFERRED, TimeStep, stored_time_step
from nircli.frameworks.trainers import trainer_names
from nircli.model.graph import Graph
from nircli.model.names import path_text
from nircli.model.node import Node
from nircli.model.tensor import ArrayTensor, Tensor

# On the root.
TRAINED_IN = "metadata/nir_trained_in"
CONVERTED_FOR = "metadata/nir_converted_for"
CHIP = "metadata/nir_chip"
ROOT_RESET = "metadata/reset_mechanism"
DECODE = "metadata/nir_decode"
BIN = "metadata/nir_bin"
# What was inferred before an edit changed the fields that it was inferred from.
ASSUMED = "metadata/nir_assumed"
# On a layer.
RESET = "metadata/nir_reset"
# On a neuron layer, "output" or "v". For any other node it is on the root, and has the node's path,
# since `nir` 1.0.4 refuses metadata on some types.
READOUT = "metadata/nir_readout"

# The flag that takes the place of each field.
_FLAGS = {
    TRAINED_IN: "--trained-in NAME",
    CONVERTED_FOR: "--trained-in NAME",
    CHIP: "--trained-in NAME",
    ASSUMED: "--trained-in NAME",
    DT_FIELD: "--dt S",
    ROOT_RESET: "--reset KIND",
    RESET: "--reset KIND",
    READOUT: "--readout NODE",
    DECODE: "--decode HOW",
    BIN: "--bin TIME",
}
FIELDS = tuple(_FLAGS)


def recorded_text(
    root: Graph, field: str, choices: Collection[str] | None = None, path: str = ""
) -> str | None:
    """Return one field of the record, or None if the file has none."""
    stored = root[path].fields.get(field)
    if stored is None:
        return None
    text = stored.text()
    if text is None:
        raise bad_record(root, field, "it is not one piece of text", choices, path)
    if choices is not None and text not in choices:
        raise bad_record(root, field, f"'{text}' is not known", choices, path)
    return text


def recorded_dt(root: Graph) -> float | None:
    dt = stored_time_step(root)
    if dt is None and DT_FIELD in root.fields:
        raise bad_record(root, DT_FIELD, "it is not one number above 0")
    return dt


def nodes_with(root: Graph, field: str) -> Iterator[tuple[str, Node]]:
    return ((path, node) for path, node in root.walk() if path and field in node.fields)


def bad_record(
    root: Graph, field: str, cause: str, choices: Collection[str] | None = None, path: str = ""
) -> NirError:
    place = f"{field} of {path_text(path)}" if path else field
    causes = [cause]
    if choices:
        causes.append(f"the choices are {listing(choices, most=20)}")
    hint = f"{_FLAGS[field]}, which `nir origin` can record in its place"
    return NirError(f"cannot use {place} in {root.label}", *causes, hint=hint)


def inference_of(model: StoredModel) -> Inference:
    """Return what an earlier edit kept as assumed, or else what the fields say."""
    text = recorded_text(model.root, ASSUMED)
    if text is None:
        return infer(model)
    try:
        kept = json.loads(text)
        framework, also = kept["framework"], tuple(kept["also"])
        dt, reason = float(kept["dt"]), kept["dt_from"]
        names = [*also] if framework is None else [framework, *also]
        is_valid = all(name in trainer_names() for name in names)
        is_valid = is_valid and reason in INFERRED and 0 < dt < inf
    except (ValueError, KeyError, TypeError, RecursionError, OverflowError):
        is_valid = False
    if not is_valid:
        raise bad_record(model.root, ASSUMED, "it is not as nir writes it")
    return Inference(framework, TimeStep(dt, reason), "its marks before an edit changed them", also)


def as_assumption(inference: Inference) -> Tensor:
    """Return the value of `ASSUMED` that stands for this inference."""
    dt, reason = inference.time_step
    kept = {"framework": inference.framework, "also": inference.also, "dt": dt, "dt_from": reason}
    return ArrayTensor(json.dumps(kept))

"""What a file records of how it runs, as it is stored. It is shown even if it is wrong."""

from nircli.frameworks import record
from nircli.frameworks.timestep import DT_FIELD
from nircli.model.graph import Graph
from nircli.model.tensor import Tensor
from nircli.render.readings import by_layer
from nircli.render.wording import tensor_text

_NAMES = {
    record.TRAINED_IN: "trained in",
    record.CONVERTED_FOR: "converted for",
    record.CHIP: "chip",
    DT_FIELD: "dt",
    record.ROOT_RESET: "reset",
    record.READOUT: "readout",
    record.DECODE: "decode",
    record.BIN: "bin",
    record.ASSUMED: "assumed",
}


def record_texts(root: Graph) -> list[str]:
    said = [f"{name} {_text(root.fields[f])}" for f, name in _NAMES.items() if f in root.fields]
    resets = {
        p: _text(node.fields[record.RESET]) for p, node in record.nodes_with(root, record.RESET)
    }
    if resets:
        said.append(f"reset {by_layer(resets, names_all=True)}")
    for path, node in record.nodes_with(root, record.READOUT):
        said.append(
            f"readout {path}:v" if node.fields[record.READOUT].text() == "v" else f"readout {path}"
        )
    return said


def _text(tensor: Tensor) -> str:
    text = tensor.text()
    return tensor_text(tensor) if text is None else text[:200]

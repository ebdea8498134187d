"""The verdict of `convert`'s gate, in words."""

from nircli.render.behaviour import gate_texts, layer_cells
from nircli.workflows.porting import MOST_RATE_CHANGE, Fault, Port


def fault_texts(port: Port) -> list[str]:
    """Return why a port fails its gate, and where it goes wrong."""
    said = [text for text, is_broken in gate_texts(port.behaviour) if is_broken]
    if port.fault is Fault.RATE:
        said.append(f"a layer's rate changes {MOST_RATE_CHANGE} times or more")
    if port.layer:
        name, rate, state = layer_cells(port.layer)
        said.append(f"it goes wrong at {name}: {', '.join(filter(None, (rate, state)))}")
    return said


def fault_hint(port: Port) -> str:
    if port.fault is Fault.RATE:
        return "--input with real data, to judge by that; or --force, to write it anyway"
    flag = "--max-drop" if port.fault is Fault.ACCURACY else "--min-agreement"
    return f"another target; or, to accept the loss, a looser {flag} or --force"

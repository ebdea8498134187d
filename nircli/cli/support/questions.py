"""What `nir find` and `nir grad` share."""

from nircli.circuit.circuit import lower
from nircli.cli import output
from nircli.model.graph import Graph
from nircli.render.wording import counted


def warn_of_dangling_edges(root: Graph) -> None:
    if count := len(lower(root).loose_edges):
        output.warn(f"left out {counted(count, 'edge')} to or from a missing node; see `nir check`")

"""The formats in which `nir show` and `nir find` draw a model."""

from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nircli.model.graph import Edge, Graph

PICTURES = ("dot", "mermaid", "svg")
DRAWN = (*PICTURES, "html")


def drawn_model(
    command: str,
    root: "Graph",
    output_format: str,
    marked: Collection[str],
    marked_edges: "Collection[Edge]" = (),
) -> str:
    """Draw a model with some nodes and edges marked. `command` is the heading of an HTML page."""
    if output_format == "html":
        from nircli.render.html.page import model_page

        return model_page(root, marked, marked_edges, command)
    from nircli.render.pictures.drawing import model_drawing
    from nircli.render.pictures.formats import picture

    return picture(model_drawing(root, marked, marked_edges), output_format)

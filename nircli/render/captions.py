"""Names and captions of nodes, shared by pictures, pages and comments."""

from collections.abc import Callable, Iterator

from nircli.compare.by_node import Entry, changes_by_node
from nircli.compare.content import Content, is_annotation, setting_value
from nircli.compare.nodes import field_order
from nircli.compare.options import ChangeClass
from nircli.compare.report import ABSENT_LABEL, Report
from nircli.errors import listing
from nircli.model.graph import Graph
from nircli.model.names import natural_key, path_text
from nircli.model.primitives import Extent
from nircli.model.shapes import infer_shapes
from nircli.render.wording import flow_text, shape_text, tensor_text

# Values that nearly every model has, which would only crowd the line.
_USUAL = {"groups": (1,), "dilation": (1,), "padding": (0,), "end_dim": (-1,)}


def verdict(report: Report) -> str:
    """Return "Same" or "Different". Any change counts, even a renamed port by structure."""
    return "Different" if report.changes else "Same"


def compared_file(report: Report) -> str:
    """The file that a report is about: the second, unless that one is absent."""
    return report.a.label if report.b.label == ABSENT_LABEL else report.b.label


def node_caption(root: Graph, path: str) -> str:
    """The node's type and shapes."""
    node, shapes = root[path], infer_shapes(root).get(path)
    return f"{node.type} {flow_text(node, shapes) if shapes else ''}".rstrip()


def values_that_matter(content: Content, path: str) -> Iterator[tuple[str, str]]:
    """Yield (name, short value) for each field, except shapes, metadata and usual values."""
    node = content.nodes[path]
    for name in sorted(node.fields, key=lambda name: field_order(node, name)):
        tensor, spec = node.fields[name], node.specs.get(name)
        if is_annotation(name) or (spec and spec.extent is Extent.LENGTHS):
            continue
        usual = name in _USUAL and setting_value(node, name, tensor) == _USUAL[name]
        if name == "weight" and tensor.ndim > 2 and node.spatial_axes:
            yield "kernel", shape_text(tensor.shape[2:])
        if not usual and not content.is_unsaid(path, name):
            yield name, tensor_text(tensor)


def entry_node(report: Report, entry: Entry) -> tuple[Graph, str]:
    """The model and path of an entry's node: in B, or in A if it was removed."""
    return (report.a, entry.path_a or "") if entry.path_b is None else (report.b, entry.path_b)


def entry_name(entry: Entry) -> str:
    paths = dict.fromkeys(path for path in (entry.path_a, entry.path_b) if path is not None)
    return " → ".join(map(path_text, paths))


def is_routine(entry: Entry) -> bool:
    """Whether the architecture is unchanged. If space is short, such entries are cut first."""
    notable = ChangeClass.INTERFACE, ChangeClass.STRUCTURE
    return not any(change.change_class in notable for change in entry.changes)


def place_text(producers: list[str], users: list[str], quoted: Callable[[str], str] = str) -> str:
    return "; ".join(
        f"{word} {listing(map(quoted, sorted(names, key=natural_key)), most=3)}"
        for word, names in (("from", producers), ("to", users))
        if names
    )


def plain_renames(report: Report) -> list[str]:
    """The renames of nodes that are otherwise unchanged."""
    found = changes_by_node(report)
    changed = {entry.path_a for entry in found.entries}
    return [f"{old} → {new}" for old, new in found.renamed.items() if old not in changed]

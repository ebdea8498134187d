"""Making a model readable by `nir` 1.0.4, which Sinabs and Rockpool pin."""

from collections.abc import Iterator

from nircli.errors import NirError, cut_short
from nircli.importers.releases import TYPES_UNKNOWN_TO_1_0_4, fields_unknown_to_1_0_4
from nircli.model.graph import Graph
from nircli.model.names import named, path_text
from nircli.model.node import ID_FIELD
from nircli.model.ops import Op, SetFields
from nircli.model.summary import is_filled_with
from nircli.rewrite.edit import Remark, RemarkKind
from nircli.rules.upstream.refusals import node_refusals

RELEASE = "1.0.4"
_MOST_LISTED = 8


def drop_newer_fields(root: Graph) -> Iterator[Op | Remark]:
    """Drop what that release cannot read, or refuse if that would lose something."""
    if causes := list(_obstacles(root)):
        raise NirError(
            f"cannot fix {root.label} for nir {RELEASE}",
            *cut_short(causes, _MOST_LISTED),
            hint="export the model without these, or use a later nir",
        )
    for path, node in root.walk():
        if names := fields_unknown_to_1_0_4(node):
            yield SetFields(path, dict.fromkeys(names))
            yield from (Remark(RemarkKind.TOO_NEW, name, (path_text(path),)) for name in names)


def _obstacles(root: Graph) -> Iterator[str]:
    yield from (refusal.message for refusal in node_refusals(root))
    for path, node in root.walk():
        if node.type in TYPES_UNKNOWN_TO_1_0_4:
            yield f"{named(path)} is a {node.type}, which that release does not have"
        for name in fields_unknown_to_1_0_4(node):
            if name in node.specs and (default := node.specs[name].default) is not None:
                if name in node.fields and not is_filled_with(node.fields[name], default):
                    yield f"{name} of {named(path)} is not {default}, so it cannot go"
            elif name != ID_FIELD and name in node.fields:
                yield f"{name} of {named(path)} would be lost: there, {node.type} has no metadata"

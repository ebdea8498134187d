"""A model as text for git to compare line by line.

Git hides a file whose text is unchanged, so each tensor has a digest. Each line starts with its
node, so that it makes sense alone in a hunk, and under `git blame` and `git log -G`.
"""

from collections.abc import Iterator

from nircli.compare.content import Content, setting_value
from nircli.compare.tensors.hashing import tensor_digest
from nircli.model.graph import Graph
from nircli.model.names import join, natural_key, path_text
from nircli.printable import printable
from nircli.render.exact_values import exact_text

_DIGEST_DIGITS = 12


def model_text(root: Graph) -> str:
    """Return the text of a model. It does not depend on how the file is stored."""
    return "".join(f"{printable(each)}\n" for each in _lines(Content(root), ""))


def _lines(content: Content, path: str) -> Iterator[str]:
    node, name = content.nodes[path], path_text(path)
    yield f"{name}  {node.type}"
    fields = content.fields(path)
    for field in sorted(fields, key=natural_key):
        tensor = fields[field]
        if (setting := setting_value(node, field, tensor)) is not None:
            yield f"{name}  {field}  {list(setting)}"
        elif not content.is_unsaid(path, field):
            digest = tensor_digest(tensor)[:_DIGEST_DIGITS]
            yield f"{name}  {field}  {exact_text(tensor)}  #{digest}"
    if isinstance(node, Graph):
        missing = sorted(node.users.keys() - node.nodes.keys(), key=natural_key)
        for source in (*node.order, *missing):
            if source in node.nodes:
                yield from _lines(content, join(path, source))
            for target in sorted(node.users[source], key=natural_key):
                yield f"{join(path, source)}  → {join(path, target)}"

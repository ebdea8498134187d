"""Choosing nodes: an exact path, else `type:LIF`, `id:PREFIX` or a glob."""

from fnmatch import fnmatchcase

from nircli.errors import NirError, suggest
from nircli.model.graph import Graph
from nircli.model.names import path_text


def matching(root: Graph, selector: str) -> list[str]:
    """The paths that `selector` matches, in dataflow order. `/` is the root, whose path is ""."""
    if selector == "/":
        return [""]
    if selector and selector in root:
        return [selector]
    kind, colon, rest = selector.partition(":")
    if colon and kind == "type":
        return [path for path, node in root.walk() if node.type == rest]
    if colon and kind == "id":
        return [path for path, node in root.walk() if rest and (node.id or "").startswith(rest)]
    return [path for path, _ in root.walk() if path and fnmatchcase(path, selector)]


def select(root: Graph, selector: str) -> list[str]:
    """Like `matching`, but no match is an error that suggests near names."""
    if paths := matching(root, selector):
        return paths
    if selector.startswith("type:"):
        choices = sorted({f"type:{node.type}" for _, node in root.walk()})
    elif selector.startswith("id:"):
        choices = [f"id:{node.id}" for _, node in root.walk() if node.id]
    else:
        choices = [path_text(path) for path in root]
    hint = suggest(selector, choices)
    if matching(root, f"type:{selector}"):
        hint = f"type:{selector}"
    if not choices and selector.startswith("id:"):
        hint = "`nir stamp`: no node here has an id"
    raise NirError(f"no node in {root.label} matches '{selector}'", hint=hint)

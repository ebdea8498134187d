"""The rules that find nothing unless asked: a chip's limits, and a project's own policy."""

from collections.abc import Iterable, Iterator

from nircli.analysis.patterns import parse_pattern
from nircli.errors import NirError, listing, near_names
from nircli.model.graph import Graph
from nircli.model.names import named
from nircli.model.primitives import GRAPH, PRIMITIVES
from nircli.rules.checked_model import CheckedModel
from nircli.rules.finding import Finding, Level
from nircli.rules.rule import rule

# A loose pattern matches between most pairs of nodes.
_MOST_WALKS = 100
_MOST_STEPS_SHOWN = 12


@rule("target", Level.ERROR)
def target(model: CheckedModel) -> Iterator[Finding]:
    """The chip or framework named by `--target` does not take the model as it is.

    An importer is compared with the model as it was trained. A limit that a chip lists under
    `[warnings]` gives a warning, and so does a framework's convention that no file can avoid.
    """
    chosen, found = model.settings.target, list[Finding]()
    if chosen and chosen.importer:
        from nircli.rules.importing import importer_findings

        # A chip computes in its own way, so its importer's arithmetic does not count.
        trained = None if chosen.is_chip else model.reading_options
        file = None if chosen.is_chip else model.settings.target_file
        found = list(importer_findings(model.root, model.fixed, chosen.importer, trained, file))
    if model.fit:
        yield from model.fit.findings(model.root, found, model.reading_options)
    else:
        yield from found


@rule("policy", Level.ERROR)
def policy(model: CheckedModel) -> Iterator[Finding]:
    """The model breaks `--allow-types`, `--forbid` or `--require`.

    A forbidden pattern gives a finding for each first and last node, with the shortest walk
    between them.
    """
    settings = model.settings
    if settings.allow_types is not None:
        yield from _other_types(model.root, settings.allow_types)
    for text in settings.forbid:
        yield from _forbidden(model, text)
    for text in settings.require:
        if not _walks(model.root, text, 1):
            message = f"no walk matches the required pattern '{text}'"
            yield Finding("", message, "`nir find` with a part of it, to see where it stops")


def type_names(words: str | Iterable[str]) -> tuple[str, ...]:
    """Types from names, each of which may be a list with commas."""
    lists = [words] if isinstance(words, str) else words
    names = tuple(dict.fromkeys(name.strip() for text in lists for name in text.split(",")))
    if not any(names):
        raise NirError("the list of allowed types is empty", hint="Input,Output,Linear,LIF")
    return tuple(filter(None, names))


def patterns(texts: str | Iterable[str]) -> tuple[str, ...]:
    """The same patterns, with a syntax error raised before any file is read."""
    listed = [texts] if isinstance(texts, str) else texts
    return tuple(dict.fromkeys(parse_pattern(text, None).text for text in listed))


def _other_types(root: Graph, allowed: tuple[str, ...]) -> Iterator[Finding]:
    types = {path: node.type for path, node in root.walk()}
    others = {path: kind for path, kind in types.items() if kind not in (*allowed, GRAPH)}
    for name in allowed:
        is_known = name in PRIMITIVES or name in types.values()
        if not is_known and (near := near_names(name, sorted(set(others.values())))):
            raise NirError(
                f"cannot check {root.label}",
                f"the allowed type '{name}' is neither a primitive nor in the file",
                hint=" or ".join(near),
            )
    for path, kind in others.items():
        message = f"{named(path)} has the type {kind}, which is not allowed"
        yield Finding(path, message, f"one of {listing(allowed, most=20)}, or allow {kind}")


def _walks(root: Graph, text: str, limit: int) -> list[tuple[str, ...]]:
    from nircli.analysis.find import find_walks

    try:
        pattern = parse_pattern(text, {node.type for _, node in root.walk()})
        return [walk.nodes for walk in find_walks(root, pattern, limit)]
    except NirError as error:
        causes = (error.message, *error.details)
        raise NirError(f"cannot check {root.label}", *causes, hint=error.hint) from None


def _forbidden(model: CheckedModel, text: str) -> Iterator[Finding]:
    walks = _walks(model.root, text, _MOST_WALKS + 1)
    for walk in walks[:_MOST_WALKS]:
        steps = [f"{named(path)} ({model.nodes[path].type})" for path in walk]
        if len(steps) > _MOST_STEPS_SHOWN:
            half = _MOST_STEPS_SHOWN // 2
            steps[half:-half] = [f"… {len(steps) - 2 * half:,} more …"]
        message = f"{' → '.join(steps)} matches the forbidden pattern '{text}'"
        yield Finding(walk[0], message, "break that walk, or list it as an exception", walk=walk)
    if len(walks) > _MOST_WALKS:
        message = f"more than {_MOST_WALKS} walks match the forbidden pattern '{text}'"
        yield Finding("", message, "`nir find`, which lists the rest")

"""A rule of `nir check`."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from nircli.rules.checked_model import CheckedModel
from nircli.rules.finding import Finding, Level

Search = Callable[[CheckedModel], Iterator[Finding]]


@dataclass(frozen=True)
class Rule:
    """The docstring of `search` is the rule's entry in `--list-rules` and in the reference."""

    name: str
    level: Level
    search: Search

    @property
    def description(self) -> str:
        return inspect.cleandoc(self.search.__doc__ or "")

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]


def rule(name: str, level: Level) -> Callable[[Search], Rule]:
    return lambda search: Rule(name, level, search)

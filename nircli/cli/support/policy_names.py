"""Warn of a `name:` term that matches nothing: a typo in one makes `--forbid` always pass."""

from typing import TYPE_CHECKING

from nircli.cli import output

if TYPE_CHECKING:
    from nircli.analysis.terms import Named
    from nircli.model.graph import Graph
    from nircli.rules.settings import Settings


class IdleNames:
    """The names in policy patterns that match no node in any of the models seen.

    This is a warning, not a finding that --strict would fail on, since a user may forbid a name
    that no model has yet.
    """

    def __init__(self) -> None:
        self._warnings: dict[str, str] | None = None

    def see(self, root: "Graph", settings: "Settings") -> None:
        if not (texts := (*settings.forbid, *settings.require)):
            return
        from nircli.analysis.find import unmatched_names
        from nircli.analysis.patterns import parse_pattern
        from nircli.render.terminal.find import unknown_name_warning

        unmatched: dict[str, Named] = {}
        for text in texts:
            unmatched |= {
                term.text: term for term in unmatched_names(root, parse_pattern(text, None))
            }
        if self._warnings is None:
            self._warnings = {
                text: unknown_name_warning(root, term) for text, term in unmatched.items()
            }
        self._warnings = {text: said for text, said in self._warnings.items() if text in unmatched}

    def warn(self) -> None:
        for warning in (self._warnings or {}).values():
            output.warn(warning)

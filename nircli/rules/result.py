"""The outcome of checking one model."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from nircli.errors import NirError
from nircli.model.graph import Graph
from nircli.model.hooks import ShowsItself
from nircli.rules.finding import Finding, Level

if TYPE_CHECKING:
    from nircli.rules.chips.fit import Use
    from nircli.rules.chips.target import Target


@dataclass(frozen=True, repr=False)
class Result(ShowsItself):
    """What `nir check` found in one file."""

    path: str
    findings: tuple[Finding, ...] = ()
    # The number of findings that the configuration's exceptions left out.
    excepted: int = 0
    strict: bool = False
    target: "Target | None" = None
    usage: "tuple[Use, ...]" = ()
    # Why the file could not be checked.
    error: NirError | None = None
    # The library keeps the model, to draw it in a notebook.
    graph: Graph | None = field(default=None, compare=False)

    def fails_on(self, finding: Finding) -> bool:
        return self.strict or finding.level is Level.ERROR

    @property
    def failed(self) -> bool:
        return self.error is not None or any(map(self.fails_on, self.findings))

    def to_dict(self) -> dict[str, Any]:
        """This file's entry in `nir check --format json`."""
        data: dict[str, Any] = {"path": self.path, "failed": self.failed}
        data["findings"] = [finding.to_dict() for finding in self.findings]
        data["excepted"] = self.excepted
        if self.target:
            data["target"] = {
                "name": self.target.name,
                "usage": [use.to_dict() for use in self.usage],
                "not_checked": list(self.target.not_checked),
            }
        return data | ({"error": str(self.error)} if self.error else {})

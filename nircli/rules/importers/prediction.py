"""How a prediction about an importer is worded."""

import shlex
from collections.abc import Hashable
from typing import NamedTuple

from nircli.frameworks.framework import Framework, built_in_frameworks
from nircli.rules.finding import Effect, Finding, Level


class Prediction(NamedTuple):
    """`text` follows the framework's name. Without a `hint`, `nir convert` fixes it."""

    effect: Effect
    node: str
    text: str
    hint: str | None = None
    field: str | None = None
    cause: Hashable | None = None

    def finding(self, framework: Framework, file: str) -> Finding:
        target = framework.name if framework.name in built_in_frameworks() else "ITS.toml"
        fix = f"`nir convert {shlex.quote(file)} --to {target} -o ported.nir`"
        is_mild = self.effect is Effect.CONVENTION
        return Finding(
            self.node,
            f"{self.node}: " * bool(self.node) + f"{framework.title} {self.text}",
            fix
            if self.hint is None
            else self.hint + ("" if is_mild else "; `nir convert` cannot fix it"),
            field=self.field,
            cause=self.cause,
            level=Level.WARNING if is_mild else Level.ERROR,
            effect=self.effect,
            is_convertible=self.hint is None,
        )

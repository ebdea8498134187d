"""A model on its way to a chip. `run`, `check` and `convert` all ask here what happens to it."""

from functools import cached_property

from nircli.chips.chip_model import ChipModel
from nircli.chips.description import Chip
from nircli.chips.limits import Limits
from nircli.chips.names import SCALINGS
from nircli.chips.problems import Problem, refusals
from nircli.chips.speck import SpeckMapping, layout_problems
from nircli.chips.xylo.mapping import XyloMapping
from nircli.chips.xylo.wiring import Wiring
from nircli.model.graph import Graph


class Deployment:
    """What one chip's vendor steps make of a model.

    `dt` replaces the time step that Rockpool reads from each layer.
    """

    def __init__(
        self, root: Graph, chip: Chip, scaling: str = SCALINGS[0], dt: float | None = None
    ) -> None:
        self.chip = chip
        self.scaling = scaling
        self._dt = dt
        self.model = ChipModel(root)
        self.limits = Limits(self.model, chip)
        self._wiring = Wiring(self.model.circuit.root, chip) if chip.mapper == "xylo" else None

    @cached_property
    def _layout_problems(self) -> list[Problem]:
        """Find the problems that do not depend on the values of the weights."""
        found = [*self.limits.problems()]
        if self._wiring:
            found += self._wiring.problems()
        return found

    @cached_property
    def mapping(self) -> XyloMapping | SpeckMapping | None:
        """None if the chip's steps are not known, or they refuse the model's layout."""
        if self.chip.mapper is None or refusals(self._layout_problems):
            return None
        if self._wiring:
            return XyloMapping(self.model.circuit, self._wiring, self.scaling, self._dt)
        return SpeckMapping(self.model)

    @property
    def problems(self) -> list[Problem]:
        found = list(self._layout_problems)
        if self.chip.mapper == "speck":  # these do not keep us from quantizing each core
            found += layout_problems(self.model)
        return found + (self.mapping.problems if self.mapping else [])

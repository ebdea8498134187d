"""Arranging layers as Rockpool's mapper needs them: in one chain, within the chip's widths.

Layers that branch become one recurrent layer, which is what the chip makes of them in any case.
A relay is a layer that repeats the spikes of another one step later.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from nircli.chips.description import Chip
from nircli.rewrite.passes.chips.xylo_layers import XyloLayer


class Layout:
    """The layers of a model, arranged as a Xylo needs them.

    `layers` end with the readout. `relays` says why each relay is there, by its path.

    `pooled` has the layers that became one, which has the path of the first.
    """

    def __init__(
        self,
        layers: list[XyloLayer],
        entry: XyloLayer,
        chip: Chip,
        free_name: Callable[[str], str],
    ) -> None:
        """Arrange the layers. `entry` has the path, the size and the activity of the Input."""
        self.layers = list(layers)
        self._entry = entry
        self._free_name = free_name
        self.relays: dict[str, str] = {}
        self.pooled: list[str] = []
        readout = layers[-1]
        if any(readout.path in layer.weights for layer in layers):
            self._relay_the_output("the output layer cannot be part of a loop")
        elif entry.path in readout.weights and len(layers) > 1:
            self._relay_the_output("the output layer cannot take the input")
        if not self._is_chain():
            self._pool_hidden_layers()
        most = chip.most("readout-sources")
        if most and len(self.layers) > 1 and self.layers[-2].size > most:
            self._relay_the_output(f"at most {most:,} neurons can feed the output layer")
        most = chip.most("input-neurons")
        if len(self.layers) == 1:
            self._relay_the_input("the output layer cannot take the input")
        elif most and self.layers[0].size > most:
            self._relay_the_input(f"at most {most:,} neurons can take the input")
        if len(self.layers) == 2 and "needs-two-hidden-layers" in chip.mapper_quirks:
            self._relay_the_input("Rockpool needs two hidden layers for this chip")

    def _is_chain(self) -> bool:
        """Whether each layer is fed by the one before it, and by no earlier one."""
        paths = [self._entry.path, *(layer.path for layer in self.layers)]
        return all(
            layer.weights.keys() & paths[: number + 1] == {paths[number]}
            for number, layer in enumerate(self.layers)
        )

    def _relay(self, source: XyloLayer, name: str, why: str, is_hidden: bool) -> XyloLayer:
        """A weight of 127 leaves 63 or 64 in the current, and the voltage has no memory."""
        path, ones = self._free_name(name), np.ones(source.size)
        self.relays[path] = why
        weights = {source.path: np.eye(source.size)}
        if is_hidden:  # its own spike takes back what is left of the current
            weights[path] = np.eye(source.size) * -63 / 127
        threshold = ones * (63 if is_hidden else 64) / 127
        return XyloLayer(path, weights, threshold, ones * 0, ones, ones * 0, source.activity)

    def _relay_the_output(self, why: str) -> None:
        self.layers.append(self._relay(self.layers[-1], "relay_out", why, is_hidden=False))

    def _relay_the_input(self, why: str) -> None:
        relay, first = self._relay(self._entry, "relay_in", why, is_hidden=True), self.layers[0]
        weights = {relay.path if s == self._entry.path else s: w for s, w in first.weights.items()}
        self.layers[:1] = [relay, replace(first, weights=weights)]

    def _pool_hidden_layers(self) -> None:
        *hidden, readout = self.layers
        self.pooled = [layer.path for layer in hidden]
        path = hidden[0].path

        def matrix(targets: list[XyloLayer], sources: list[XyloLayer]) -> np.ndarray:
            return np.block(
                [
                    [each.weights.get(s.path, np.zeros((each.size, s.size))) for s in sources]
                    for each in targets
                ]
            )

        pool = XyloLayer(
            path,
            {self._entry.path: matrix(hidden, [self._entry]), path: matrix(hidden, hidden)},
            np.concatenate([layer.threshold for layer in hidden]),
            np.concatenate([layer.bias for layer in hidden]),
            np.concatenate([layer.synapse_shift for layer in hidden]),
            np.concatenate([layer.membrane_shift for layer in hidden]),
            sum(layer.activity for layer in hidden),
        )
        self.layers = [pool, replace(readout, weights={path: matrix([readout], hidden)})]

    def links(self) -> list[tuple[XyloLayer, XyloLayer]]:
        """Return each layer, after the layer or Input that comes before it in the chain."""
        return list(pairwise([self._entry, *self.layers]))

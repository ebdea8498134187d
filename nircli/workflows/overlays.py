"""The plots of a behaviour diff: each pair of layers in the sample where they first differ."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from math import prod

import numpy as np

from nircli.compare.behaviour import Behaviour, LayerBehaviour
from nircli.data.samples import Samples
from nircli.simulate.drive import Job, Stretches
from nircli.simulate.plot_data import (
    MOST_TRACE_STEPS,
    Overlay,
    Raster,
    SpikeOverlay,
    ValueOverlay,
)
from nircli.workflows.plots import (
    MOST_LAYER_PLOTS,
    copy_window,
    layer_behind,
    one_sample,
    run_again,
)
from nircli.workflows.side_by_side import Pairing


def behaviour_plots(
    result: Behaviour, a: Job, pairing: Pairing, samples: Samples
) -> Callable[[], Mapping[str, Overlay]]:
    """Return a function that makes the plots when it is first called. They go by A's names."""
    return cache(partial(_behaviour_plots, result, a, pairing, samples))


def _behaviour_plots(
    result: Behaviour, a: Job, pairing: Pairing, samples: Samples
) -> dict[str, Overlay]:
    first = result.first
    # Layers that are the same are drawn for the sample in which the models first differ.
    usual_sample = first.first.sample if first and first.first else 0
    watchers = {}
    for layer in _layers_to_plot(result, a):
        sample = layer.first.sample if layer.first else usual_sample
        watchers[layer.node] = _OverlayWatcher(layer, a, pairing, sample, samples.steps)
    watching = [(each.overlay.sample, each) for each in watchers.values()]
    if watching:
        run_again([a, pairing.job], samples, watching)
    return {name: watcher.overlay for name, watcher in watchers.items()}


def _layers_to_plot(result: Behaviour, a: Job) -> list[LayerBehaviour]:
    """Return the layers that can be laid over each other, with the first that differs first."""
    program = a.backend.program
    layers = {layer.node: layer for layer in result.layers}
    chosen = list(result.layers)
    for output in result.outputs:
        behind = None
        if output.signal.path in program.circuit.outputs:
            behind = layers.get(layer_behind(program, output.signal.path) or "")
        repeats_a_layer = behind and (behind.first, behind.same) == (output.first, output.same)
        if output.node not in layers and not repeats_a_layer:
            chosen.append(output)
    comparable = [layer for layer in chosen if layer.same or layer.first]
    return sorted(comparable, key=lambda layer: layer is not result.first)[:MOST_LAYER_PLOTS]


class _OverlayWatcher:
    def __init__(
        self, layer: LayerBehaviour, a: Job, pairing: Pairing, sample: int, steps: int
    ) -> None:
        self._signal = layer.signal
        self._a = a
        self._pairing = pairing
        ours, theirs = a.backend.program, pairing.job.backend.program
        path = layer.signal.path
        are_spikes = path in ours.spiking and pairing.pairs[path] in theirs.spiking
        self.overlay: Overlay
        if are_spikes and not layer.signal.is_membrane:
            size = prod(ours.shape(path))
            self.overlay = SpikeOverlay(sample, *(Raster(steps, size) for _ in range(3)))
        else:
            window = _window_around(layer.first.step if layer.first else 0, steps)
            values = np.zeros((2, window.stop - window.start))
            self.overlay = ValueOverlay(sample, layer.neuron, window, values[0], values[1])

    def add(self, steps: slice, stretches: Stretches, column: int) -> None:
        ours = stretches[self._a].of(self._signal)
        theirs = self._pairing.partner_of(self._signal, stretches, ours)
        a, b = (one_sample(each, column).astype(np.float64) for each in (ours, theirs))
        overlay = self.overlay
        if isinstance(overlay, SpikeOverlay):
            shared = np.minimum(a, b)
            overlay.in_both.add(shared, steps)
            overlay.more_in_a.add(a - shared, steps)
            overlay.more_in_b.add(b - shared, steps)
        else:
            copy_window(a[:, overlay.element], steps, overlay.a, overlay.window)
            copy_window(b[:, overlay.element], steps, overlay.b, overlay.window)


def _window_around(step: int, steps: int) -> slice:
    start = max(0, min(step - MOST_TRACE_STEPS // 4, steps - MOST_TRACE_STEPS))
    return slice(start, min(steps, start + MOST_TRACE_STEPS))

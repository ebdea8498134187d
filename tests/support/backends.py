"""Running one program on both back ends, and comparing all that they give."""

import numpy as np

from nircli.data.loading import load_samples
from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.frameworks.reading import ReadingOptions
from nircli.simulate.activity import Counts
from nircli.simulate.backend import Signal
from nircli.simulate.compiled.backend import CompiledBackend
from nircli.simulate.drive import Job, Observer, drive
from nircli.simulate.numpy_backend import NumpyBackend
from nircli.workflows.preparing import program_of, runnable
from tests.support.memory import build


def program(tree, like="nir", **options):
    return program_of(runnable(build(tree)), ReadingOptions(like, **options))


def samples_of(program, x):
    """`x` is steps × samples × shape."""
    return load_samples(DataOptions(input=x), {"input": program.shape("input")}, None, None)


class Everything(Observer):
    """Keeps all of a job's signals, each as steps × shape × samples."""

    def __init__(self, job):
        self.job, self.stretches, self.blocks = job, [], []

    def for_block(self, samples):
        return Everything(self.job)

    def add(self, steps, stretches):
        self.stretches.append({s: stretches[self.job].of(s).copy() for s in self.job.signals})

    def merge(self, block):
        self.blocks.append(block.stretches)

    def of(self, signal):
        blocks = [np.concatenate([each[signal] for each in block]) for block in self.blocks]
        return np.concatenate(blocks, -1).astype(np.float64)


def results(backend, samples, stretch=7):
    """Return every output and membrane by name, and the counts of the run."""
    ran = backend.program
    signals = [*map(Signal, ran.order), *(Signal(path, True) for path in ran.dynamics)]
    job = Job(backend, signals, counts_operations=True)
    kept, counts = Everything(job), Counts(job, samples.steps)
    drive([job], samples, [kept, counts], stretch)
    found = {signal.name: kept.of(signal) for signal in signals}
    for layer in counts.layers(samples.samples):
        found[f"{layer.path} shares"] = layer.shares
        found[f"{layer.path} over time"] = layer.over_time
    return found | {"operations": np.array(job.totals.synaptic_ops)}


def assert_backends_agree(program, x, is_exact=False):
    """Values may differ by rounding. The seeds are such that no spike does."""
    samples = x if isinstance(x, Samples) else samples_of(program, x)
    expected = results(NumpyBackend(program), samples)
    found = results(CompiledBackend(program), samples)
    assert found["operations"] == expected["operations"]
    tolerance = 1e-4 if program.dtype == "float32" else 1e-10
    for name, values in expected.items():
        limit = 0 if is_exact and "over time" not in name else tolerance * np.abs(values).max()
        np.testing.assert_allclose(found[name], values, rtol=0, atol=limit, err_msg=name)
    return found

"""Synaptic operations in a second of one core, beside the weights that its cache can deliver.

`python -m tests.benchmarks.throughput FOLDER`, on the files that `real_size` builds.
"""

import sys
import time
from pathlib import Path

from nircli.data.options import DataOptions
from nircli.frameworks.reading import ReadingOptions
from nircli.simulate import drive
from nircli.simulate.compiled.backend import CompiledBackend
from nircli.simulate.compiled.loading import Call, load
from nircli.simulate.compiled.processor import aligned_copy, lanes_of
from nircli.storage.reader import read_graph
from nircli.workflows.preparing import runnable, samples_for, set_up
from tests.benchmarks.real_size import MODELS

# More than a first-level cache holds, and less than a second-level one.
CACHED_WEIGHTS, SUMS, PASSES = 1 << 16, 8, 20_000


def adding_up(code):
    weights, lanes = code.array("float32"), lanes_of("float32")
    sums = [code.variable(code.constant(0, "float32", lanes)) for _ in range(SUMS)]
    for _ in code.steps():
        for index in code.range(0, CACHED_WEIGHTS, SUMS * lanes):
            for number, total in enumerate(sums):
                total.set(total.get() + weights.load(index + number * lanes, lanes))
    for number, total in enumerate(sums):
        weights.store(number * lanes, total.get())


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def run_once(backend, samples):
    """Return the operations of a run, and the CPU seconds inside its kernels."""
    job, spent, call = drive.Job(backend, counts_operations=True), [], Call.__call__
    Call.__call__ = lambda *arguments: spent.append(cpu_seconds(call, *arguments))
    drive.drive([job], samples, [])
    Call.__call__ = call
    return job.totals.synaptic_ops, sum(spent)


def main(folder):
    drive.CORES = 1
    read = load(adding_up).bind(aligned_copy(0, (CACHED_WEIGHTS,), "float32"))
    limit = CACHED_WEIGHTS * PASSES / min(cpu_seconds(read, 0, PASSES) for _ in range(5))
    print("\n| Model | Operations | In the kernels | Each second | Of the cache's rate |")
    print("| --- | --- | --- | --- | --- |")
    for name, (title, *_, framework) in MODELS.items():
        setup = set_up(runnable(read_graph(folder / f"{name}.nir")), ReadingOptions(framework))
        samples = samples_for(setup, DataOptions(folder / f"{name}.npy"))
        backend = CompiledBackend(setup.program)
        operations, seconds = min(run_once(backend, samples) for _ in range(3))
        rate = operations / seconds
        print(
            f"| {title} | {operations / 1e9:.1f} billion | {seconds:.2f} s "
            f"| {rate / 1e9:.1f} billion | {rate / limit:.0%} |"
        )
    print(f"\nThe second-level cache delivers {limit / 1e9:.0f} billion weights a second.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

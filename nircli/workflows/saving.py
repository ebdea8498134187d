"""Writing what a run recorded."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from nircli.errors import NirError
from nircli.simulate.program import Program
from nircli.storage.arrays import write_npz
from nircli.storage.recordings import write_recording
from nircli.workflows.results import Run, only_output

_SUFFIXES = (".npy", ".npz", ".h5", ".hdf5")


def check_destination(path: str, program: Program, record: Sequence[str]) -> None:
    """Refuse before the run what could not be written after it."""
    if (suffix := Path(path).suffix.lower()) not in _SUFFIXES:
        raise NirError(
            f"cannot write {path}", "its suffix names no format", hint=".npy, .npz or .h5"
        )
    if suffix == ".npy":
        only_output(program.circuit.root.label, program.circuit.outputs, "a .npy")
        if record:
            hint = f"--save {Path(path).with_suffix('.npz')}"
            raise NirError("a .npy holds the Output alone, and no --record", hint=hint)


def save_run(run: Run, program: Program, target: BinaryIO, path: str) -> None:
    suffix = Path(path).suffix.lower()
    if suffix == ".npy":
        run.output.copy_to(target)
    elif suffix == ".npz":
        write_npz(target, run.arrays)
    else:
        observables = {}
        for name, array in run.arrays.items():
            if name not in program.nodes:
                observables[name.removesuffix(":v"), "v"] = array, program.dtype
            elif name in program.spiking:
                # Upstream turns only booleans into events.
                steps = range(array.shape[0])
                is_single = all(array[step].max() <= 1 for step in steps)
                observables[name, "spikes"] = array, "bool" if is_single else program.dtype
            else:
                observables[name, "v" if name in program.dynamics else "values"] = (
                    array,
                    program.dtype,
                )
        write_recording(target, observables, program.dt)

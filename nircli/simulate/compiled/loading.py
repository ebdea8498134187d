"""Compiling kernels, keeping their machine code in the user's cache folder, and calling them."""

import ctypes
import hashlib
import inspect
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
import platformdirs
from llvmlite import binding

from nircli.model.tensor import Array
from nircli.simulate.compiled.code import Code
from nircli.simulate.compiled.processor import processor

_FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_lock = threading.Lock()


class Call:
    """A kernel with its arguments. Calling it runs a range of steps, without Python's lock."""

    def __init__(self, kernel: "Kernel", arguments: tuple[Array | int, ...]) -> None:
        if not all(isinstance(each, int) or each.flags.c_contiguous for each in arguments):
            raise ValueError("a kernel takes only contiguous arrays")
        self.kernel = kernel
        self._kept: list[object] = [arguments]  # the table has only their addresses
        numbers = [each if isinstance(each, int) else each.ctypes.data for each in arguments]
        self._table = np.array(numbers, np.int64)
        self.table_address = self._table.ctypes.data

    def __call__(self, first: int, stop: int) -> None:
        self.kernel.function(self.table_address, first, stop)

    def keeping(self, other: object) -> "Call":
        """Keep something alive as long as this call, which uses its address."""
        self._kept.append(other)
        return self


class Kernel:
    def __init__(self, address: int) -> None:
        self.address, self.function = address, _FUNCTION(address)

    def bind(self, *arguments: Array | int) -> Call:
        """Give it the arrays and numbers that it declares, in that order."""
        return Call(self, arguments)


def load(write: Callable[..., None], *constants: Hashable) -> Kernel:
    """Return the kernel that `write(code, *constants)` writes. It is compiled only once.

    The `repr` of the constants must say all about them, since it names the cached file.
    """
    with _lock:
        return _loaded(write, constants)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("nircli", appauthor=False) / "kernels"


@cache
def _loaded(write: Callable[..., None], constants: tuple[Hashable, ...]) -> Kernel:
    identity = repr((_fingerprint(inspect.getfile(write)), write.__name__, constants))
    name = f"{write.__name__}_{hashlib.sha256(identity.encode()).hexdigest()[:32]}"
    path = cache_folder() / name
    machine_code = _read(path)
    if machine_code is None:
        code = Code(name)
        write(code, *constants)
        machine_code = _compiled(code.finish())
        _save(path, machine_code)
    engine = _engine()
    engine.add_object_file(binding.ObjectFileRef.from_data(machine_code))
    engine.finalize_object()
    return Kernel(engine.get_function_address(name))


@cache
def _fingerprint(source: str) -> str:
    """Return a digest of all that decides the machine code of the kernels in a source file."""
    digest = hashlib.sha256(repr((llvmlite.__version__, processor())).encode())
    digest.update(binding.get_process_triple().encode())
    for path in [Path(source), *sorted(Path(__file__).parent.glob("*.py"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _read(path: Path) -> bytes | None:
    """Return cached machine code, unless it is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, machine_code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return machine_code if hashlib.sha256(machine_code).digest() == checksum else None


def _save(path: Path, machine_code: bytes) -> None:
    """Cache machine code if the folder can be written. If not, the next run compiles it again."""
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(machine_code).digest() + machine_code)


def _compiled(text: str) -> bytes:
    machine = _machine()
    module = binding.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    # Kernels choose their own vectors and unrolling, so a few quick passes are enough.
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()
    passes.run(module, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
    return bytes(machine.emit_object(module))


def _machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(processor().name, processor().features, jit=True)


@cache
def _engine() -> Any:
    """Return what holds the machine code of all kernels, until the process ends."""
    return binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())

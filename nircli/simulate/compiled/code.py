"""Writing a kernel: its arguments, loops and variables.

A kernel is a Python function that takes a `Code`, and constants such as sizes. It is called once,
and writes the machine code. So a plain `if` or `for` chooses or repeats what is written, while
`code.when` and `code.range` write a test or a loop that happens when the kernel runs:

    def doubling(code: Code, size: int) -> None:
        x = code.array("float32")
        for step in code.steps():
            for index, lanes in code.vectors(size, "float32"):
                at = step * size + index
                x.store(at, x.load(at, lanes) * 2)

    load(doubling, 100).bind(steps_by_100_array)(0, len(steps_by_100_array))
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from nircli.simulate.compiled.processor import lanes_of
from nircli.simulate.compiled.values import Index, Pointer, Value, constant

_NUMBER, _ADDRESS = ir.IntType(64), ir.PointerType()
# Every kernel takes a table of its arguments, and the first and the stop of a range of steps.
_SIGNATURE = ir.FunctionType(ir.VoidType(), [_ADDRESS, _NUMBER, _NUMBER])


class Variable:
    """A value that can change. LLVM keeps it in a register."""

    def __init__(self, builder: Any, first: Value) -> None:
        self._builder, self._dtype = builder, first.dtype
        with builder.goto_entry_block():
            self._slot = builder.alloca(first.llvm.type)
        self.set(first)

    def get(self) -> Value:
        return Value(self._builder, self._builder.load(self._slot), self._dtype)

    def set(self, value: Value) -> None:
        self._builder.store(value.llvm, self._slot)


class Code:
    """One kernel while it is written. Declare its arguments first, in the order of `bind`."""

    def __init__(self, name: str) -> None:
        self._module = ir.Module(name)
        function = ir.Function(self._module, _SIGNATURE, name)
        function.attributes.add("nounwind")
        self._builder = ir.IRBuilder(function.append_basic_block())
        body = function.append_basic_block()
        self._builder.branch(body)
        self._builder.position_at_end(body)
        table, first, stop = function.args
        self._table, self._declared = Pointer(self._builder, table, "int64"), 0
        self.first = Value(self._builder, first, "int64")
        self.stop = Value(self._builder, stop, "int64")

    def number(self) -> Value:
        """Declare the next argument, an int64."""
        self._declared += 1
        return self._table.load(self._declared - 1)

    def array(self, dtype: str) -> Pointer:
        """Declare the next argument, a contiguous numpy array."""
        return Pointer(self._builder, self._builder.inttoptr(self.number().llvm, _ADDRESS), dtype)

    def constant(self, number: float, dtype: str = "int64", lanes: int = 1) -> Value:
        return constant(self._builder, number, dtype, lanes)

    def variable(self, first: Value) -> Variable:
        return Variable(self._builder, first)

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self._builder.if_then(condition.llvm):
            yield

    @contextmanager
    def as_long_as(self, condition: Callable[[], Value]) -> Iterator[None]:
        builder = self._builder
        test, body, end = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        builder.cbranch(condition().llvm, body, end)
        builder.position_at_end(body)
        yield
        builder.branch(test)
        builder.position_at_end(end)

    def range(self, start: Index, stop: Index, step: int = 1) -> Iterator[Value]:
        """Write a loop. Python runs its body once, so do not `break` or `continue` in it."""
        counter = self.variable(start if isinstance(start, Value) else self.constant(start))
        with self.as_long_as(lambda: counter.get() < stop):
            yield counter.get()
            counter.set(counter.get() + step)

    def steps(self) -> Iterator[Value]:
        """Loop over the steps that the kernel is called for."""
        return self.range(self.first, self.stop)

    def vectors(self, size: int, dtype: str) -> Iterator[tuple[Value, int]]:
        """Loop over `size` elements in full vectors, then smaller ones. Yield index and lanes."""
        return self.pieces(size, lanes_of(dtype))

    def pieces(self, size: int, lanes: int) -> Iterator[tuple[Value, int]]:
        """Like `vectors`, for a width that is a power of 2."""
        looped = size - size % lanes if size >= 2 * lanes else 0
        if looped:
            for index in self.range(0, looped, lanes):
                yield index, lanes
        for start, width in split(size - looped, lanes):
            yield self.constant(looped + start), width

    def groups(self, size: int, width: int) -> Iterator[tuple[Value, int]]:
        """Loop over `size` elements, `width` at a time and then the rest. Yield index and width."""
        whole = size - size % width
        if whole:
            for start in self.range(0, whole, width):
                yield start, width
        if whole < size:
            yield self.constant(whole), size - whole

    def call(self, kernel: Value, table: Value, first: Value, stop: Value) -> None:
        """Run another kernel, given its address and that of its table of arguments."""
        builder = self._builder
        function = builder.inttoptr(kernel.llvm, _SIGNATURE.as_pointer())
        builder.call(function, [builder.inttoptr(table.llvm, _ADDRESS), first.llvm, stop.llvm])

    def finish(self) -> str:
        """Return the kernel in LLVM's language."""
        self._builder.ret_void()
        return str(self._module)


def split(size: int, lanes: int) -> list[tuple[int, int]]:
    """Return the start and width of vectors that cover `size` elements, the widest first."""
    parts, start = [], 0
    while start < size:
        while start + lanes > size:
            lanes //= 2
        parts.append((start, lanes))
        start += lanes
    return parts

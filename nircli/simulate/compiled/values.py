"""Numbers and arrays inside a kernel. Using an operator on them writes an instruction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir

_LANE = ir.IntType(32)


def llvm_type(dtype: str, lanes: int = 1) -> Any:
    """Return LLVM's type for a numpy dtype, or for a vector of it."""
    if dtype == "bool":
        element = ir.IntType(1)
    elif dtype == "float32":
        element = ir.FloatType()
    elif dtype == "float64":
        element = ir.DoubleType()
    else:
        element = ir.IntType(8 * np.dtype(dtype).itemsize)
    return element if lanes == 1 else ir.VectorType(element, lanes)


def constant(builder: Any, number: float, dtype: str, lanes: int = 1) -> Value:
    number = float(number) if dtype.startswith("float") else int(number)
    return Value(builder, ir.Constant(llvm_type(dtype), number), dtype).repeated(lanes)


class Value:
    """A number, or a vector of `lanes` numbers. Both sides of an operator have the same dtype.

    Floats round as in numpy. Integers wrap around, and `//` and `%` are for those that are ≥ 0.
    """

    def __init__(self, builder: Any, llvm: Any, dtype: str) -> None:
        self.builder = builder
        self.llvm = llvm
        self.dtype = dtype
        self.lanes: int = getattr(llvm.type, "count", 1)
        self.is_float, self.is_signed = dtype.startswith("float"), dtype.startswith("int")

    def __bool__(self) -> bool:
        raise TypeError("a value is not known until the kernel runs: use `code.when`")

    def __add__(self, other: Operand) -> Value:
        return self._apply("fadd" if self.is_float else "add", other)

    def __sub__(self, other: Operand) -> Value:
        return self._apply("fsub" if self.is_float else "sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self._apply("fmul" if self.is_float else "mul", other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Operand) -> Value:
        return self._apply("fdiv", other)

    def __floordiv__(self, other: Operand) -> Value:
        return self._apply("udiv", other)

    def __mod__(self, other: Operand) -> Value:
        return self._apply("urem", other)

    def __and__(self, other: Operand) -> Value:
        return self._apply("and_", other)

    def __or__(self, other: Operand) -> Value:
        return self._apply("or_", other)

    def __lshift__(self, other: Operand) -> Value:
        return self._apply("shl", other)

    def __rshift__(self, other: Operand) -> Value:
        return self._apply("ashr" if self.is_signed else "lshr", other)

    def __lt__(self, other: Operand) -> Value:
        return self._compare("<", other)

    def __le__(self, other: Operand) -> Value:
        return self._compare("<=", other)

    def __gt__(self, other: Operand) -> Value:
        return self._compare(">", other)

    def __ge__(self, other: Operand) -> Value:
        return self._compare(">=", other)

    def equals(self, other: Operand) -> Value:
        return self._compare("==", other)

    def differs_from(self, other: Operand) -> Value:
        return self._compare("!=", other)

    def select(self, if_true: Value, if_false: Operand) -> Value:
        """Choose lane by lane, like `np.where` with this value as the condition."""
        a, b = if_true.repeated(self.lanes)._matched(if_false)
        return Value(self.builder, self.builder.select(self.llvm, a, b), if_true.dtype)

    def at_least(self, lowest: Operand) -> Value:
        """Like `np.maximum`. A NaN stays one."""
        return (self < lowest).select(self._like(lowest), self)

    def at_most(self, highest: Operand) -> Value:
        return (self > highest).select(self._like(highest), self)

    def __abs__(self) -> Value:
        return self._intrinsic("fabs")

    def sum(self) -> Value:
        """Return the sum of the lanes, whose number is a power of 2."""
        if self.lanes == 1:
            return self
        half = self.lanes // 2
        return (self.part(0, half) + self.part(half, half)).sum()

    def floor(self) -> Value:
        return self._intrinsic("floor")

    def plus_product(self, a: Value, b: Value) -> Value:
        """Return self + a·b, which is rounded only once where the processor can do that."""
        lanes = self.lanes
        return a.repeated(lanes)._intrinsic("fmuladd", b.repeated(lanes).llvm, self.llvm)

    def bits(self) -> Value:
        """Return up to 64 booleans as the bits of one uint64, the first lane lowest."""
        word = self.builder.bitcast(self.llvm, ir.IntType(self.lanes))
        return Value(self.builder, self.builder.zext(word, ir.IntType(64)), "uint64")

    def bit_count(self) -> Value:
        return self._intrinsic("ctpop")

    def trailing_zeros(self) -> Value:
        return self._intrinsic("cttz", ir.Constant(ir.IntType(1), 0))

    def astype(self, dtype: str) -> Value:
        if dtype == self.dtype:
            return self
        if dtype == "bool":
            return self.differs_from(0)
        is_wider = self.dtype == "bool" or np.dtype(dtype).itemsize > np.dtype(self.dtype).itemsize
        if self.is_float and dtype.startswith("float"):
            name = "fpext" if is_wider else "fptrunc"
        elif self.is_float:
            name = "fptosi"
        elif dtype.startswith("float"):
            name = "sitofp" if self.is_signed else "uitofp"
        elif is_wider:
            name = "sext" if self.is_signed else "zext"
        else:
            name = "trunc"
        converted = getattr(self.builder, name)(self.llvm, llvm_type(dtype, self.lanes))
        return Value(self.builder, converted, dtype)

    def repeated(self, lanes: int) -> Value:
        """Return a single number as a vector. A vector stays as it is."""
        if lanes == 1 or self.lanes > 1:
            return self
        empty = ir.Constant(llvm_type(self.dtype, lanes), ir.Undefined)
        return self._shuffled(
            self.builder.insert_element(empty, self.llvm, _LANE(0)), empty, [0] * lanes
        )

    def part(self, start: int, lanes: int) -> Value:
        """Return some lanes of a vector."""
        if lanes == self.lanes:
            return self
        if lanes == 1:
            lane = self.builder.extract_element(self.llvm, _LANE(start))
            return Value(self.builder, lane, self.dtype)
        return self._shuffled(self.llvm, self.llvm, range(start, start + lanes))

    def interleaved(self, other: Value) -> Value:
        """Return the lanes of two vectors, taken in turn."""
        order = [lane + start for lane in range(self.lanes) for start in (0, self.lanes)]
        return self._shuffled(self.llvm, other.llvm, order)

    def _shuffled(self, first: Any, second: Any, order: Sequence[int]) -> Value:
        mask = ir.Constant(ir.VectorType(_LANE, len(order)), list(order) if any(order) else None)
        return Value(self.builder, self.builder.shuffle_vector(first, second, mask), self.dtype)

    def _like(self, other: Operand) -> Value:
        if not isinstance(other, Value):
            return constant(self.builder, other, self.dtype)
        if other.dtype != self.dtype:
            raise TypeError(f"cannot mix {self.dtype} and {other.dtype}: use `astype`")
        return other

    def _matched(self, other: Operand) -> tuple[Any, Any]:
        other = self._like(other)
        return self.repeated(other.lanes).llvm, other.repeated(self.lanes).llvm

    def _apply(self, name: str, other: Operand) -> Value:
        return Value(self.builder, getattr(self.builder, name)(*self._matched(other)), self.dtype)

    def _compare(self, sign: str, other: Operand) -> Value:
        if self.is_float:  # as in numpy, only != is true of a NaN
            name = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"
        else:
            name = "icmp_signed" if self.is_signed else "icmp_unsigned"
        return Value(self.builder, getattr(self.builder, name)(sign, *self._matched(other)), "bool")

    def _intrinsic(self, name: str, *others: Any) -> Value:
        """Call one of LLVM's own functions, whose full name has the type of its result."""
        element = f"{'f' if self.is_float else 'i'}{8 * np.dtype(self.dtype).itemsize}"
        name = f"llvm.{name}.{element if self.lanes == 1 else f'v{self.lanes}{element}'}"
        arguments, module = [self.llvm, *others], self.builder.module
        if name not in module.globals:
            ir.Function(module, ir.FunctionType(self.llvm.type, [a.type for a in arguments]), name)
        return Value(self.builder, self.builder.call(module.globals[name], arguments), self.dtype)


Operand = Value | float
Index = Value | int


class Pointer:
    """A flat array. Indexes count elements, and nothing checks that they are in range."""

    def __init__(self, builder: Any, llvm: Any, dtype: str) -> None:
        self.builder = builder
        self.llvm = llvm
        self.dtype = dtype
        self._stored = "uint8" if dtype == "bool" else dtype
        self._alignment = np.dtype(dtype).itemsize

    def __add__(self, index: Index) -> Pointer:
        """Return the array that starts at this index."""
        if not isinstance(index, Value):
            if index == 0:
                return self
            index = constant(self.builder, index, "int64")
        offset, element = index.astype("int64").llvm, llvm_type(self._stored)
        moved = self.builder.gep(self.llvm, [offset], inbounds=True, source_etype=element)
        return Pointer(self.builder, moved, self.dtype)

    def load(self, index: Index = 0, lanes: int = 1) -> Value:
        kind = llvm_type(self._stored, lanes)
        loaded = self.builder.load((self + index).llvm, align=self._alignment, typ=kind)
        return Value(self.builder, loaded, self._stored).astype(self.dtype)

    def store(self, index: Index, value: Value) -> None:
        """Write the value, converted to this array's dtype."""
        stored = value.astype(self.dtype).astype(self._stored)
        self.builder.store(stored.llvm, (self + index).llvm, align=self._alignment)

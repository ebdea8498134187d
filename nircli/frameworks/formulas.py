"""The formulas in a framework's file: arithmetic on arrays, which can do nothing else."""

import ast
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from typing import Any

import numpy as np

from nircli.model.tensor import Array
from nircli.toml_files import SchemaError, text_of

_MOST_CHARACTERS = 300
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


def _float32(values: Array) -> Array:
    return values.astype(np.float32)


# Each with its number of arguments. The last four give one answer for the whole layer.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "exp": (np.exp, 1),
    "log": (np.log, 1),
    "round": (np.rint, 1),
    "trunc": (np.trunc, 1),
    "abs": (np.abs, 1),
    "float32": (_float32, 1),
    "clip": (np.clip, 3),
    "least": (np.min, 1),
    "greatest": (np.max, 1),
    "close": (np.allclose, 2),
    "uniform": (lambda values: np.unique(values).size == 1, 1),
}

Variables = Mapping[str, Any]
_Term = Callable[[Variables], Any]


class Formula:
    """One formula from a framework's file.

    `names` are the variables that it uses. It is worked out in float64.
    """

    def __init__(self, written: object, place: str, known: Collection[str]) -> None:
        if type(written) not in (str, int, float) or len(str(written)) > _MOST_CHARACTERS:
            raise SchemaError(f"{place} takes a number or a short formula", 'one such as "1 - m"')
        self.text, self.names = str(written), set[str]()
        self._place, self._known = place, known
        try:
            self._term = self._compiled(ast.parse(self.text.strip(), mode="eval").body)
        except (SyntaxError, ValueError, OverflowError, MemoryError):
            raise self._unreadable() from None

    def __call__(self, variables: Variables) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self._term(variables), np.float64)

    def _compiled(self, node: ast.expr) -> _Term:
        match node:
            case ast.Constant(int() | float() as number):
                value = np.float64(number)
                return lambda _: value
            case ast.Name("inf"):
                return lambda _: np.inf
            case ast.Name(name):
                self.names.add(text_of(name, self._place, self._known))
                return lambda variables: variables[name]
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in _OPERATORS:
                return self._call(_OPERATORS[type(op)], a, b)
            case ast.UnaryOp(unary, a) if type(unary) in _OPERATORS:
                return self._call(_OPERATORS[type(unary)], a)
            case ast.BoolOp(joint, parts):
                return self._call(lambda *each: reduce(_OPERATORS[type(joint)], each), *parts)
            case ast.IfExp(test, a, b):
                return self._call(np.where, test, a, b)
            case ast.Call(ast.Name(name), parts, []):
                function, count = _FUNCTIONS[text_of(name, self._place, _FUNCTIONS)]
                if len(parts) == count:
                    return self._call(function, *parts)
        raise self._unreadable()

    def _call(self, function: Callable[..., Any], *parts: ast.expr) -> _Term:
        terms = [self._compiled(part) for part in parts]
        return lambda known: function(*(np.asarray(term(known), np.float64) for term in terms))

    def _unreadable(self) -> SchemaError:
        hint = f"numbers, + - * / **, comparisons, A if TEST else B, and {', '.join(_FUNCTIONS)}"
        return SchemaError(f"{self._place} is not a formula: {self.text}", hint)

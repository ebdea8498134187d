"""`FIELD*=NUMBER`, and `/=`, `+=` and `-=`: compute a field's new values from its old ones."""

from dataclasses import dataclass

import numpy as np

from nircli import progress
from nircli.model.node import Node
from nircli.model.tensor import Array, Tensor
from nircli.rewrite.assigning.arrays import MappedTensor
from nircli.rewrite.edit import Refusal

OPERATORS = {"*": np.multiply, "/": np.divide, "+": np.add, "-": np.subtract}
_EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Adjustment:
    operator: str
    number: float

    def __call__(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(OPERATORS[self.operator](values.astype(np.float64), self.number))

    def applied(self, node: Node, name: str) -> Tensor:
        """Return the field's new values in its own dtype, which must be able to hold them."""
        old = node.fields.get(name)
        if old is None or not old.is_numeric:
            spec = node.specs.get(name)
            if old is not None:
                state = f"holds {old.dtype}, not numbers"
            elif spec and spec.default is not None:
                state = f"is absent, which means {spec.default}"
            else:
                state = "is absent"
            cause = f"{self.operator}= needs values to work on, but {name} {state}"
            raise Refusal(cause, hint=f"--set {name}=VALUE")
        with progress.task(f"Checking {name}", old.nbytes):
            for block in map(np.atleast_1d, old.blocks()):
                if (lost := self._lost(block)).any():
                    result = f"{block[lost][0]:g} {self.operator} {self.number:g}"
                    raise Refusal(
                        f"{name} is {old.dtype}, which cannot hold {result}", hint="another number"
                    )
        return MappedTensor(old, lambda values, _: self(values), old.dtype)

    def _lost(self, block: Array) -> Array:
        """Mark the results that the block's dtype cannot hold."""
        exact = self(block)
        with np.errstate(all="ignore"):
            held = exact.astype(block.dtype)
        if block.dtype.kind != "f":
            is_too_large = np.maximum(np.abs(exact), np.abs(block.astype(float))) >= _EXACT_INTEGERS
            return np.asarray((held != exact) | is_too_large)
        # A few weights may round to 0, but not the whole block.
        vanished = (exact != 0) & (not held.any())
        return np.asarray((np.isfinite(block) & ~np.isfinite(held)) | vanished)

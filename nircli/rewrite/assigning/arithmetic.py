"""`FIELD*=NUMBER` and its kin: a new value that is worked out from the field's own."""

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
        old, spec = node.fields.get(name), node.specs.get(name)
        if old is None or not old.is_numeric:
            state = "is absent" if old is None else f"holds {old.dtype}, not numbers"
            default = f", which means {spec.default}" if spec and spec.default is not None else ""
            cause = (
                f"{self.operator}= needs values to work on, but {name} {state}{default * (not old)}"
            )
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
        exact = self(block)
        with np.errstate(all="ignore"):
            held = exact.astype(block.dtype)
        if block.dtype.kind != "f":
            is_vast = np.maximum(np.abs(exact), np.abs(block.astype(float))) >= _EXACT_INTEGERS
            return np.asarray((held != exact) | is_vast)
        # One weight that rounds to 0 is noise; a result of nothing but zeros is not.
        vanished = (exact != 0) & (not held.any())
        return np.asarray((np.isfinite(block) & ~np.isfinite(held)) | vanished)

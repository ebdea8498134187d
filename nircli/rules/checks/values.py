"""Rules about the numbers in a model. They read it in blocks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nircli import progress
from nircli.model.names import named
from nircli.model.primitives import FieldSpec, Role
from nircli.model.summary import summarise
from nircli.model.tensor import Tensor
from nircli.rules.checked_model import CheckedModel
from nircli.rules.checks.origin import clamped_decay_repair
from nircli.rules.finding import Finding, Level
from nircli.rules.rule import rule


@rule("non-finite", Level.ERROR)
def non_finite(model: CheckedModel) -> Iterator[Finding]:
    """A parameter holds NaN or an infinity.

    `nir.read` accepts these. A decay factor of exactly 1 exports as an infinite time constant.
    `nir fix` repairs that if the training framework is known.
    """
    floats = [each for each in _parameters(model) if each[2].is_float]
    with progress.task(f"Checking {model.root.label}", sum(t.nbytes for _, _, t in floats)):
        faulty = [
            each for each in floats if not all(np.isfinite(b).all() for b in each[2].blocks())
        ]
    for path, spec, tensor in faulty:
        summary = summarise(tensor)
        kinds = {"NaN": summary.nans, "infinite": summary.infinities}
        what = " or ".join(kind for kind, count in kinds.items() if count)
        message = f"{spec.name} of {named(path)} is {what} {_share(sum(kinds.values()), tensor)}"
        if summary.infinities and spec.role in (Role.TIME_CONSTANT, Role.GAIN):
            hint = "a decay factor below 1, or a neuron with no leak (IF, I)"
            yield _about_decay(model, Finding(path, message, hint, field=spec.name))
        else:
            hint = "an earlier checkpoint, or `nir replace --set` with finite values"
            yield Finding(path, message, hint, field=spec.name)


@rule("non-positive-tau", Level.ERROR)
def non_positive_tau(model: CheckedModel) -> Iterator[Finding]:
    """A time constant is zero or less.

    The neuron's state then diverges, or is undefined. `nir.read` accepts these. snnTorch and Spyx
    export a learned decay factor above 1 in this way, though they clamp it to 1 in training. If
    the model is known to come from one of them, `nir fix` writes that decay of 1.
    """
    for path, spec, tensor in _parameters(model):
        if spec.role is not Role.TIME_CONSTANT:
            continue
        if count := sum(int(((b <= 0) & np.isfinite(b)).sum()) for b in tensor.blocks()):
            message = f"{spec.name} of {named(path)} is zero or less {_share(count, tensor)}"
            message += f", down to {summarise(tensor).low:.4g}"
            hint = "keep decay factors between 0 and 1 in training, or `nir replace --set`"
            yield _about_decay(model, Finding(path, message, hint, field=spec.name))


def _about_decay(model: CheckedModel, finding: Finding) -> Finding:
    """Add the repair, if it is known that the faulty values stand for a decay of 1."""
    repair = clamped_decay_repair(model, finding.node)
    if repair and finding.field in repair.op.fields:
        return replace(finding, repair=repair.op, hint=repair.hint)
    return finding


def _parameters(model: CheckedModel) -> Iterator[tuple[str, FieldSpec, Tensor]]:
    for path, node in model.root.walk():
        for name, spec in node.specs.items():
            tensor = None if spec.is_setting else node.fields.get(name)
            if tensor and tensor.is_numeric and (model.scan is None or model.scan(tensor)):
                yield path, spec, tensor


def _share(count: int, tensor: Tensor) -> str:
    return f"in {count:,} of {tensor.size:,} values" if tensor.size > 1 else "in its one value"

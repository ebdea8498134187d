"""`check --target`, `run --like` and `convert` against what the real importers did.

Record again after a change to the cases: `python -m tests.frameworks.record_importers`.
"""

import numpy as np
import pytest

import nircli
from nircli.rewrite.edit import RemarkKind
from tests.importers.cases import CASES, IMPORTERS, input_for, port_of, recorded, short
from tests.support.models import write

pytestmark = [pytest.mark.parametrize("like", IMPORTERS), pytest.mark.parametrize("name", CASES)]


def findings(model, like, **options):
    return [f for f in nircli.check(model, target=like, **options).findings if f.rule == "target"]


def output(model, x, like):
    """The recorded form of our output; None if we refuse to run it."""
    try:
        run = nircli.run(model, x, like=like)
    except nircli.NirError:
        return None
    return short(run.arrays[run.outputs[0]])


def same(ours, real):
    return ours is not None and np.allclose(ours, real, 1e-4, 1e-5)


def test_the_verdict_is_what_the_real_importer_did(name, like):
    tree, real = CASES[name](like), recorded()[f"{like}: {name}"]["stored"]
    model, x = write("m.nir", tree), input_for(tree)
    found = findings(model, like, trained_in="nir")
    effects = {each.effect for each in found if each.reason != "pins-nir-1.0.4"}
    if isinstance(real, str):
        assert effects & {"refused", "dropped"} or "cautions" in {each.reason for each in found}
        return
    assert "refused" not in effects
    if not same(output(model, x, "nir"), real):
        assert effects, "the importer computes something else, and nothing is said"
    # `run` gives the Output's own values in NIR's order, and cuts a loop where the format does.
    is_wired_otherwise = any(
        each.reason in ("depth-first", "builds-in-name-order")
        or (each.reason, each.node) == ("channels-last", "output")
        for each in found
    )
    ours = output(model, x, like)
    if ours is None:
        assert effects & {"dropped", "changed"}, "`run` refuses a model that `check` passes"
    elif "dropped" not in effects and not is_wired_otherwise:
        assert same(ours, real)


def test_the_port_runs_in_the_real_importer_as_promised(name, like):
    tree, real = CASES[name](like), recorded()[f"{like}: {name}"].get("ported")
    model, x = write("m.nir", tree), input_for(tree)
    edit = port_of(model, like)
    assert (edit is None) == (real is None)
    errors = [each for each in findings(model, like, trained_in="nir") if each.level == "error"]
    assert (edit is not None) == all(each.is_convertible for each in errors)
    if edit is None:
        return
    nircli.save(edit.after, "ported.nir")
    left = findings("ported.nir", like)
    assert not [each for each in left if each.is_convertible or each.level == "error"]
    if not any(each.reason == "cautions" for each in left):
        assert not isinstance(real, str)
    if not left:
        assert same(output("ported.nir", x, like), real)
        if not any(note.kind is RemarkKind.NOT_CARRIED for note in edit.notes):
            assert same(output(model, x, "nir"), real)

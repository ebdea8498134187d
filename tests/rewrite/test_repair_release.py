"""`--for-nir 1.0.4`, against that release."""

import json
import subprocess
import sys
import sysconfig

import numpy as np
import pytest

from nircli import NirError, fix, load, save, stamp
from nircli.importers.releases import TYPES_UNKNOWN_TO_1_0_4, fields_unknown_to_1_0_4
from nircli.model.primitives import PRIMITIVES
from tests.support.checking import conv, flat, pool
from tests.support.command import run
from tests.support.memory import build
from tests.support.models import FIXTURES, chain, fixture, lif, port, scale, write
from tests.support.system import WINDOWS, install

_READ = """
import json, site, sys
site.addsitedir(sys.argv[1])
import nir
assert nir.version == "1.0.4", nir.version

def reads(path):
    try:
        nir.read(path)
    except Exception:
        return False
    return True

print(json.dumps([reads(path) for path in sys.argv[2:]]))
"""


@pytest.fixture(scope="module")
def old_release_reads(tmp_path_factory):
    """An environment of its own, which borrows only numpy and h5py from this one."""
    home = tmp_path_factory.mktemp("nir-1.0.4")
    python = home / ("Scripts" if WINDOWS else "bin") / "python"
    install([sys.executable, "-m", "venv", home], "pip")
    install([python, "-m", "pip", "install", "--no-deps", "nir==1.0.4"], "nir 1.0.4")

    def reads(paths):
        command = [python, "-c", _READ, sysconfig.get_path("purelib"), *paths]
        verdicts = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        return {path.stem: verdict for path, verdict in zip(paths, verdicts, strict=True)}

    return reads


def _example(kind):
    special = {
        "NIRGraph": chain(2),
        "Conv1d": conv(2, 2, 5, (3,)),
        "Conv2d": conv(2, 2, (5, 5)),
        "Flatten": flat(input_type=(2, 2)),
        "Input": port("Input", 2),
        "Output": port("Output", 2),
    }
    if "Pool" in kind:
        return pool() | {"type": kind}
    fields = {name: np.ones((2, 2)) for name in PRIMITIVES[kind].required}
    return special.get(kind, {"type": kind, **fields})


def test_what_the_release_refuses_is_known_for_every_type(old_release_reads, tmp_path):
    expected = {}
    for kind, primitive in PRIMITIVES.items():
        extras = {"plain": {}, "metadata": {"metadata": {"note": 1}}}
        extras |= {f: {f: np.ones((2, 2))} for f in ("v_reset", "w_in") if f in primitive.fields}
        for name, extra in extras.items():
            node = _example(kind) | extra
            write(tmp_path / f"{kind}-{name}.nir", chain(2, n=node))
            is_refused = kind in TYPES_UNKNOWN_TO_1_0_4 or fields_unknown_to_1_0_4(build(node))
            expected[f"{kind}-{name}"] = not is_refused
    assert old_release_reads(sorted(tmp_path.glob("*.nir"))) == expected


def test_the_release_reads_every_fixture_that_is_not_refused(old_release_reads, tmp_path):
    refused = set()
    for path in sorted(FIXTURES.glob("*.nir")):
        try:
            with load(path) as model:
                save(fix(stamp(model), for_nir="1.0.4"), tmp_path / path.name)
        except NirError:
            refused.add(path.stem)
    assert all(old_release_reads(sorted(tmp_path.glob("*.nir"))).values())
    assert not any(old_release_reads([fixture(name) for name in {"snn_base", *refused}]).values())
    assert len(refused) < 10 and "snn_base" not in refused


def test_only_what_cannot_be_read_is_dropped():
    ids = {"metadata": {"nir_id": "a"}}
    model = chain(2, s=scale(1, 1, **ids), n=lif(2, v_reset=0, metadata={"nir_id": "b", "dt": 1}))
    fixed = fix(build(model), for_nir="1.0.4")
    assert (fixed.nodes["s"].id, fixed.nodes["n"].id) == (None, "b")
    assert "v_reset" not in fixed.nodes["n"].fields and "metadata/dt" in fixed.nodes["n"].fields


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (lif(2, v_reset=0.5), "v_reset of n is not 0"),
        (scale(1, 1, metadata={"dt": 1}), "metadata/dt of n would be lost"),
        (_example("CubaLI"), "n is a CubaLI"),
        (lif(2, refractory=1), "refractory"),
    ],
)
def test_what_would_be_lost_is_refused(node, words, tmp_path):
    path = write(tmp_path / "m.nir", chain(2, n=node))
    before = path.read_bytes()
    assert words in run("fix", path, "--for-nir", "1.0.4", "--in-place", expect=2).stderr
    assert path.read_bytes() == before

"""`run`, `check` and `convert` for each chip, against its vendor's own mapper and simulator."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import nircli
from nircli.chips.deployment import Deployment
from nircli.chips.description import load_chip
from tests.frameworks.calling import ENVIRONMENT, ROOT
from tests.support.chips import (
    RECORDED,
    XYLOS,
    random_source,
    random_speck,
    random_xylo,
    recording,
    states_on_xylo,
)
from tests.support.models import FIXTURES, write

VENDOR = [ENVIRONMENT / "bin/python", Path(__file__).with_name("vendor.py")]


def with_the_vendor(jobs):
    """For each (chip, scaling, dt, model, input): the vendor's arrays, or else its error."""
    listed = []
    for number, (chip, scaling, dt, model, x) in enumerate(jobs):
        np.save(f"x{number}.npy", x)
        listed.append([chip, scaling, dt, str(model), f"x{number}.npy", f"y{number}.npz"])
    Path("jobs.json").write_text(json.dumps(listed))
    subprocess.run([*VENDOR, "jobs.json"], check=True, stdout=subprocess.DEVNULL)
    failures = json.loads(Path("jobs.json").read_text())
    return [failures.get(job[-1]) or dict(np.load(job[-1])) for job in listed]


def refusals(path, chip):
    findings = nircli.check(path, target=chip).findings
    return [finding.message for finding in findings if finding.effect == "refused"]


def assert_same_on_xylo(job, theirs):
    chip, scaling, _, path, x = job
    network = Deployment(nircli.load(path), load_chip(chip), scaling).mapping.network
    for name, ours in states_on_xylo(network, x).items():
        assert np.array_equal(ours, theirs[name]), (job[:4], name)
    output = np.asarray(nircli.run(path, input=x, like=chip, scaling=scaling).output)
    assert np.array_equal(output, theirs["z"][..., network.hidden :]), job[:4]


@pytest.mark.parametrize("chip", XYLOS)
def test_xylo_is_the_vendors(chip):
    jobs = []
    for seed in range(240):
        model, x = random_xylo([seed, XYLOS.index(chip)], is_wild=True)
        jobs.append(
            (chip, "channel" if seed % 3 else "global", None, write(f"{seed}.nir", model), x)
        )
    counts = Counter()
    for job, theirs in zip(jobs, with_the_vendor(jobs), strict=True):
        _, scaling, _, path, x = job
        try:
            nircli.run(path, input=x, like=chip, scaling=scaling)
            is_refused = False
        except nircli.NirError:
            is_refused = True
        if scaling == "channel":  # which `check` assumes
            assert bool(refusals(path, chip)) == is_refused, job[:4]
        if isinstance(theirs, str):
            assert is_refused, (job[:4], theirs)
            counts["refused by both"] += 1
        elif is_refused:
            assert all("keeps only one" in text for text in refusals(path, chip)), job[:4]
            counts["refused here, since the mapper drops a branch"] += 1
        else:
            assert_same_on_xylo(job, theirs)
            counts["equal in spikes, voltages and currents"] += 1
    print(f"\n{chip}: {dict(counts)}")
    assert counts["equal in spikes, voltages and currents"] > 60 and counts["refused by both"] > 40


def test_speck_is_the_vendors():
    jobs = []
    for seed in range(150):
        model, x = random_speck(seed)
        jobs.append(("speck", None, None, write(f"{seed}.nir", model), x))
    active = 0
    for (_, _, _, path, x), theirs in zip(jobs, with_the_vendor(jobs), strict=True):
        ours = np.asarray(nircli.run(path, input=x, like="speck").output)
        assert np.array_equal(ours.reshape(theirs["z"].shape), theirs["z"]), path
        active += bool(ours.any())
    print(f"\nspeck: {len(jobs)} equal, of which {active} have spikes at the Output")
    assert active > len(jobs) / 2


@pytest.mark.parametrize("chip", [*XYLOS, "speck"])
def test_all_that_convert_writes_maps(chip):
    jobs, refused = [], []
    for seed in range(90):
        if seed % 2:
            model, x = random_source(seed, is_chain=chip == "speck")
        else:
            model, x = random_speck(seed) if chip == "speck" else random_xylo(seed, is_wild=True)
        try:
            data = {"input": x} if seed % 3 == 0 else {}
            result = nircli.convert(write(f"source{seed}.nir", model), chip, force=True, **data)
        except nircli.NirError as error:
            refused.append(error.details[0])
            continue
        nircli.save(result, path := f"{seed}.nir")
        assert not nircli.check(path, target=chip).failed
        shape = nircli.load(path)["input"].integers("shape")
        jobs.append((chip, "channel", None, path, x.reshape(*x.shape[:2], *shape)))
    for job, theirs in zip(jobs, with_the_vendor(jobs), strict=True):
        assert not isinstance(theirs, str), (job[:4], theirs)
        if chip == "speck":
            ours = np.asarray(nircli.run(job[3], input=job[4], like=chip).output)
            assert np.array_equal(ours.reshape(theirs["z"].shape), theirs["z"]), job[:4]
        else:
            assert_same_on_xylo(job, theirs)
    print(f"\nconvert --to {chip}: {len(jobs)} map and run alike; {len(refused)} were refused")
    print(*(f"  {cause}" for cause in refused), sep="\n")
    assert len(jobs) > 60


def test_the_fixtures_are_the_vendors():
    cases = [recording(case) for case in RECORDED]
    jobs = [
        (*how.values(), case.with_suffix(".nir"), x)
        for case, (how, x, _) in zip(RECORDED, cases, strict=True)
    ]
    for (_, _, stored), theirs in zip(cases, with_the_vendor(jobs), strict=True):
        assert all(np.array_equal(stored[name], theirs[name]) for name in theirs)


def test_the_manuals_lines_give_the_accuracy_that_nir_prints():
    manual = (ROOT / "docs/porting.md").read_text("utf-8")
    blocks = re.findall(r"^```py\n(.*?)^```", manual, re.M | re.S)
    (example,) = (block for block in blocks if "XyloSim" in block)
    data = {"input": "x_test.npz", "labels": "y_test.npy"}
    for name in data.values():
        shutil.copyfile(FIXTURES / name, name)
    nircli.save(nircli.convert(FIXTURES / "trained.nir", "xylo-audio3", **data), "chip.nir")
    # Importing `vendor` puts a stand-in in samna's place.
    script = f"import sys; sys.path.append({str(VENDOR[1].parent)!r}); import vendor\n{example}"
    done = subprocess.run([VENDOR[0], "-c", script], check=True, capture_output=True, text=True)
    assert float(done.stdout.split()[-1]) == nircli.run("chip.nir", **data).accuracy

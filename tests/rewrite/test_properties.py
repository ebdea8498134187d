"""Seeded properties, judged by h5py and by upstream's reader."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path

import nir
import pytest

import nircli
from tests.support.command import run
from tests.support.edits import edges, random_edit, random_model, stored
from tests.support.memory import build
from tests.support.models import fixture, write

REAL = ("snn_rleaky_nested", "fx_residual", "sinabs_cnn", "v1.0.4_mlp")


def inner_nodes(model, *kinds):
    found = [path for path, node in model.walk() if node.type not in ("Input", "Output")]
    return [path for path in found if not kinds or model[path].type in kinds]


def reloaded(model):
    """Through a file, which upstream must read."""
    nircli.save(model, "between.nir")
    nir.read("between.nir")
    return nircli.load("between.nir")


def rename_and_back(chance, model):
    path = chance.choice(list(model))
    old = path.rpartition("/")[2]
    edited = reloaded(nircli.rename(model, path, "moved"))
    return model, nircli.rename(edited, path.removesuffix(old) + "moved", old)


def insert_and_remove(chance, model):
    path = chance.choice([path for path, node in model.walk() if node.type != "Output"])
    edited = reloaded(nircli.insert(model, path, "new", {"scale": 2}, type="Scale"))
    return model, nircli.remove(edited, "*new")


def insert_and_rewire(chance, model):
    path = chance.choice(inner_nodes(model))
    edited = reloaded(nircli.insert(model, path, "new", {"delay": 1}, type="Delay"))
    return model, nircli.rewire(edited, "*new", path, prune=True)


def set_and_set_back(chance, model):
    path = chance.choice(inner_nodes(model, "Affine", "Linear", "LIF", "Scale"))
    name, old = chance.choice(list(model[path].fields.items()))
    edited = reloaded(nircli.replace(model, path, {name: 7}))
    return model, nircli.replace(edited, path, {name: old.read()})


def retype_and_back(chance, model):
    if not (neurons := inner_nodes(model, "LIF")):
        return set_and_set_back(chance, model)
    path = chance.choice(neurons)
    edited = reloaded(nircli.replace(model, path, {"tau_syn": 0.01}, type="CubaLIF"))
    return model, nircli.replace(edited, path, type="LIF")


def retype_and_take_back(chance, model):
    path = chance.choice(inner_nodes(model))
    edited = reloaded(nircli.replace(model, path, {"weight": 1}, type="Linear"))
    return model, nircli.replace(edited, path, source=model)


def nest_and_flatten(chance, model):
    """Flat again, the nested nodes have a prefix, which a rename takes off."""
    flat = nircli.flatten(model)
    names = inner_nodes(flat)
    while True:
        chosen = chance.sample(names, chance.randint(1, min(3, len(names))))
        try:
            edited = nircli.flatten(reloaded(nircli.nest(flat, chosen, "g")))
            break
        except nircli.NirError as error:
            assert "one signal" in str(error)
    for name in chosen:
        edited = nircli.rename(edited, f"g.{name}", name)
    return flat, edited


def flatten_and_nest(chance, _):
    inner = random_model(chance, depth=0, width=3)
    outer = random_model(chance, depth=0, width=3)
    outer["nodes"]["n0"] = inner
    model = reloaded(build(outer))
    return model, nircli.nest(reloaded(nircli.flatten(model)), "n0.*", "n0")


def cut_and_compose(chance, model):
    """A cut after the first few layers, each with the weights that feed back into it."""
    numbers = sorted({name[1] for name in model.nodes if name[0] == "n"})
    cut = chance.randrange(1, len(numbers))
    # An Input that skips the cut would be needed by both halves.
    model = nircli.insert(model, "input", "first", {"scale": 1}, type="Scale")
    front, back = (
        [n for n in model.nodes if n[1] in part] for part in (numbers[:cut], numbers[cut:])
    )
    first = reloaded(nircli.extract(model, ["first", *front]))
    return model, nircli.compose(first, reloaded(nircli.extract(model, back)))


@pytest.mark.parametrize(
    "there_and_back",
    [
        rename_and_back,
        insert_and_remove,
        insert_and_rewire,
        set_and_set_back,
        retype_and_back,
        retype_and_take_back,
        nest_and_flatten,
        flatten_and_nest,
        cut_and_compose,
    ],
)
def test_an_edit_and_its_inverse_give_the_same_file(there_and_back):
    for seed in range(4):
        chance = random.Random(f"{there_and_back.__name__} {seed}")
        with nircli.load(write(f"{seed}.nir", random_model(chance, depth=1))) as model:
            start, end = there_and_back(chance, model)
            nircli.save(start, "start.nir")
            nircli.save(end, "end.nir")
        assert stored("end.nir") == stored("start.nir"), seed


@pytest.mark.parametrize("seed", range(8))
def test_upstream_reads_the_result_of_any_accepted_edits(seed):
    chance, file, accepted = random.Random(seed), Path("m.nir"), 0
    if seed < len(REAL):
        shutil.copyfile(fixture(REAL[seed]), file)
    else:
        write(file, random_model(chance, depth=1))
    while accepted < 6:
        with nircli.load(file) as model:
            command = random_edit(chance, model, file)
        data, before = file.read_bytes(), edges(file)
        was_plain = not optional_fields(file)
        done = run(*command, "--in-place", "--log=log.jsonl", expect=(0, 2))
        if done.returncode:
            assert file.read_bytes() == data, command
            continue
        accepted += 1
        nir.read(file)
        if was_plain and command[0] != "stamp" and "metadata" not in command[-1]:
            assert not optional_fields(file), command
        if command[0] in ("rewire", "remove", "insert"):
            assert_log_is_complete(before, edges(file), command)


def optional_fields(file):
    """Those that release 1.0.4 may refuse."""
    names = (name for name in stored(file) if name != "node/metadata")
    return [name for name in names if name.endswith(("/v_reset", "/metadata"))]


def assert_log_is_complete(before, after, command):
    """The edges inside a subgraph that came or went are implied."""
    replayed = Counter(before)
    for entry in map(json.loads, Path("log.jsonl").read_text().splitlines()):
        replayed.subtract([(entry["before"], entry["user"])] if entry["before"] else [])
        replayed.update([(entry["after"], entry["user"])] if entry["after"] else [])
    level = command[3].rpartition("/")[0]
    for edge in {*replayed, *after}:
        assert edge[0].rpartition("/")[0] != level or replayed[edge] == after[edge], command

"""Compiling for other processors, and the cache of machine code."""

import numpy as np
import pytest
from llvmlite import binding

from nircli.simulate.compiled import dense, loading, processor
from nircli.simulate.compiled.processor import Processor
from tests.support import spiking
from tests.support.backends import assert_backends_agree, program


def doubling(code, size):
    x = code.array("float32")
    for step in code.steps():
        for index, lanes in code.vectors(size, "float32"):
            x.store(step * size + index, x.load(step * size + index, lanes) * 2)


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    """Lists what is compiled, with an empty cache in the test's folder."""
    texts, compiled = [], loading._compiled
    monkeypatch.setattr(loading, "_compiled", lambda text: texts.append(text) or compiled(text))
    monkeypatch.setattr(loading, "cache_folder", lambda: tmp_path / "cache")
    yield texts
    loading._loaded.cache_clear()
    loading._fingerprint.cache_clear()


def run_as_in_a_new_process(size=37):
    loading._loaded.cache_clear()
    x = np.ones((3, size), "f4")
    loading.load(doubling, size).bind(x)(1, 2)
    assert x.tolist() == [[1] * size, [2] * size, [1] * size]


def test_a_kernel_is_compiled_once_for_its_constants(compilations):
    for size in (37, 37, 5, 37, 5):
        run_as_in_a_new_process(size)
    assert len(compilations) == 2


@pytest.mark.parametrize("kept", [0, 20, 200])
def test_a_damaged_file_is_replaced(kept, compilations, tmp_path):
    run_as_in_a_new_process()
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(path.read_bytes()[:kept])
    run_as_in_a_new_process()
    run_as_in_a_new_process()
    assert len(compilations) == 2


def test_it_runs_where_nothing_can_be_written(compilations, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    run_as_in_a_new_process()
    run_as_in_a_new_process()
    assert len(compilations) == 2


@pytest.mark.skipif(not binding.get_process_triple().startswith("x86_64"), reason="needs an x86")
@pytest.mark.parametrize(
    "older", [Processor("x86-64", "", 16, 16), Processor("x86-64-v3", "", 32, 16)], ids=str
)
def test_an_older_processor_gets_code_of_its_own(older, compilations, monkeypatch):
    if older.vector_bytes > processor.processor().vector_bytes:
        pytest.skip("this processor is older still")
    run_as_in_a_new_process()
    for module in (processor, loading, dense):
        monkeypatch.setattr(module, "processor", lambda: older)
    loading._fingerprint.cache_clear()
    run_as_in_a_new_process()
    assert len(compilations) == 2
    for seed, like in [(3, "nir"), (2, "sinabs"), (0, "snntorch")]:
        tree = spiking.network(seed, like)
        assert_backends_agree(program(tree, like), spiking.spikes(tree).astype(bool))

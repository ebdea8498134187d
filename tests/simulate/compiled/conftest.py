import pytest

from nircli.simulate import choosing


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """Kernels of random sizes stay out of the user's cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def always_compiled(monkeypatch):
    monkeypatch.setattr(choosing, "is_worth_compiling", lambda *_: True)

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
export FRAMEWORKS_VENV ?= .venv-frameworks
FRAMEWORKS := $(FRAMEWORKS_VENV)/.ready
export PATH := $(abspath $(BIN)):$(PATH)
DEMO_DATA := --input x_test.npz --labels y_test.npy

.PHONY: demo test test-frameworks test-windows lint bench setup lock

demo: $(READY)
	@cd fixtures && nir diff trained.nir retrained.nir $(DEMO_DATA) --max-drop 2%
	@echo
	@cd fixtures && nir run trained.nir $(DEMO_DATA)
	@echo
	@cd fixtures && nir convert trained.nir --to xylo-audio3 $(DEMO_DATA) --dry-run

test: $(READY)
	$(BIN)/pytest -q -n auto

test-frameworks: $(READY) $(FRAMEWORKS)
	$(BIN)/pytest -q -s tests/frameworks $(ARGS)

test-windows: $(READY)
	$(BIN)/python -m tests.windows.run $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled first, as pip would have done for a user.
bench: $(READY) $(FRAMEWORKS)
	$(BIN)/python -m compileall -q nircli
	$(BIN)/python -m tests.benchmarks.run $(ARGS)

setup: $(READY)

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -r requirements-dev.txt
	$(BIN)/pip install -q --no-deps -e .
	$(BIN)/python -m compileall -q nircli
	@touch $@

# Without their own requirements: Sinabs' and Rockpool's bring samna, which installs code from an
# outside host, and pin a nir that cannot read today's files.
$(FRAMEWORKS): tests/frameworks/requirements.txt
	$(PYTHON) -m venv $(FRAMEWORKS_VENV)
	$(FRAMEWORKS_VENV)/bin/pip install -q -r $<
	$(FRAMEWORKS_VENV)/bin/pip install -q --no-deps norse==1.1.0 sinabs==3.1.3 rockpool==3.1.0 \
		spikingjelly==2.0.0 spyx==1.0.0 tonic==1.7.0 xylosim==0.1.3
	@touch $@

# Needs uv.
lock:
	uv pip compile -q pyproject.toml --extra draw --extra fast --group dev --universal \
		--python-version 3.11 --no-header --no-annotate -o requirements-dev.txt

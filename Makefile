# Needs only Python 3.11 or later: uv is installed into .tools/, and everything else comes from uv.lock.
PYTHON ?= python3
UV_VERSION := 0.14.0
TORCH_VERSION := 2.13.0
TOOLS := .tools/uv-$(UV_VERSION)
UV := $(TOOLS)/bin/uv
# `uv run` adds what the lock lists and removes nothing.
RUN := $(UV) run --locked

.PHONY: demo test lint stubs check-stubs bench setup torch

demo: $(UV)
	$(RUN) --no-dev evalgauge demo $(ARGS)

# Tests start hundreds of servers and commands. Where Python writes no bytecode, each would compile the source again.
test: $(UV)
	$(RUN) python -m compileall -q client service
	$(RUN) pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder $(ARGS)

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

stubs: $(UV)
	$(UV) run --script scripts/generate_stubs.py

check-stubs: $(UV)
	$(UV) run --script scripts/generate_stubs.py --check

bench: torch
	$(RUN) --group bench python -m benchmarks $(ARGS)

setup: $(UV)
	$(UV) sync --locked --inexact

# For the tensor tests and TorchMetrics. Through pip, so that PIP_FIND_LINKS can point at a build without CUDA.
torch: setup
	$(PYTHON) -m pip --python .venv/bin/python install --quiet torch==$(TORCH_VERSION)

# Some systems ship Python with pip but no venv, and some the other way round.
$(UV):
	$(PYTHON) -m pip install --quiet --upgrade --target $(TOOLS) uv==$(UV_VERSION) \
		|| { $(PYTHON) -m venv --clear $(TOOLS) && $(TOOLS)/bin/python -m pip install --quiet uv==$(UV_VERSION); }

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lab benchmark

demo: .venv/.base
	$(BIN)/rocnb demo

test: .venv/.test
	$(BIN)/python -m pytest -q -n auto

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: .venv/.lab
	$(BIN)/rocnb lab

benchmark: .venv/.benchmark
	$(BIN)/python -m benchmarks.run

# Debian and Ubuntu ship Python without ensurepip; the system's pip can then fill the environment.
$(BIN)/python:
	$(PYTHON) -m venv .venv || $(PYTHON) -m pip --python $@ install pip || { rm -r .venv; exit 1; }

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

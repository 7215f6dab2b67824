PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) torch==2.13.0
	$(PIP) --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/deepshift fit --config configs/gru.yaml --model.epochs 10 --out runs/demo-fit --overwrite
	$(BIN)/deepshift forecast --data.shifts lunch=11:00,afternoon=14:00,dinner=18:00 \
		--start 2026-02-09 --staff.target cook=200,server=140 --out runs/demo --overwrite

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

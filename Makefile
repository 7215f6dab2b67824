PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
DEMO := --data.shifts lunch=11:00,afternoon=14:00,dinner=18:00 --staff.target cook=200,server=140 \
	--staff.setup cook=1.5 --staff.closing 0.5 --staff.wage cook=19,server=14 --staff.budget 30

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) torch==2.13.0
	$(PIP) --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/deepshift fit --config configs/gru.yaml --model.epochs 10 --out runs/demo-fit --overwrite
	printf 'date,hours,amount,reason\n2026-02-12,19:00-23:00,900,birthday party\n' > runs/demo-party.csv
	$(BIN)/deepshift forecast $(DEMO) --start 2026-02-09 --adjustments runs/demo-party.csv \
		--out runs/demo --overwrite
	$(BIN)/deepshift forecast $(DEMO) --start 2026-03-01 --horizon 31 --out runs/demo-month --overwrite

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every target sets up .venv first if it has to.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := .venv/bin

.PHONY: demo test test-slow lint bench tables results drift

demo: .venv/.base
	$(BIN)/ridgevein demo

test: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile

test-slow: .venv/.deep
	$(BIN)/pytest -q -n 2 --dist worksteal tests/slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench BENCH="prints commands" runs some sections; BENCH=--write updates results/performance.md.
bench: .venv/.deep
	PYTHONPATH=scripts:tests $(BIN)/python -m bench $(BENCH)

# make tables LIVDET2013=... POLYU=...
export LIVDET2013 POLYU
tables: .venv/.base
	@$(BIN)/python scripts/tables.py

# Both need RIDGEVEIN_DATA. make results RESULTS="vein-paper" regenerates one page.
results: .venv/.deep
	PYTHONPATH=scripts $(BIN)/python -m results $(RESULTS)

drift: .venv/.dev
	PYTHONPATH=scripts $(BIN)/python -m results --check

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --only-binary scikit-image --editable ".[dev,cluster]"
	@touch $@ .venv/.base

# Apart, because onnxruntime has no build for Python 3.15 yet.
.venv/.deep: .venv/.dev
	$(BIN)/pip install --quiet --editable ".[deep]"
	@touch $@

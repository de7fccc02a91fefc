PYTHON ?= python3
BIN := .venv/bin

.PHONY: book test lab data cases bench

book: .venv/installed  ## Execute the notebooks that changed, and build _build/html
	$(BIN)/python -m tools.build

test: .venv/installed
	$(BIN)/python -m pytest

lab: .venv/installed  ## Open your own copies of the notebooks
	$(BIN)/python -m tools.lab

data: .venv/installed  ## Download the field cases' data
	$(BIN)/python -c "from quadrat import datasets as d; d.zooplankton(); d.heather(); d.woodland()"

cases: data  ## Build with every field case rerun
	$(BIN)/python -m tools.build

bench: .venv/installed  ## SOURCES=folder adds the three posts' R scripts
	$(BIN)/python -m benchmarks.run $(if $(SOURCES),--sources "$(SOURCES)")

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and 'The book needs Python 3.11 to 3.14: make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@

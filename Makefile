PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test lint bench chaos containers containers-stand-ins schemas pins

demo: $(READY)
	$(BIN)/berth replay examples/zone-outage

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks

chaos: $(READY)
	$(BIN)/python -m tests.kafka.chaos

containers: $(READY)
	$(BIN)/pytest tests/deploy/check_containers.py

# For a machine that cannot pull images. See docs/containers.md.
containers-stand-ins: $(READY)
	$(BIN)/python -m tests.deploy.stand_ins $(BIN)/pytest tests/deploy/check_containers.py

schemas: $(READY)
	$(BIN)/python -m schemas.generate

# After a change to the dependencies in pyproject.toml.
pins: $(READY)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--output-file requirements.txt pyproject.toml

$(READY): pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit("berth needs Python 3.11 or newer: set PYTHON" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	$(BIN)/python -m compileall -q services
	touch $@

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
LAB := --notebook-dir=notebooks notebooks/1-quickstart.ipynb $(if $(filter 0,$(shell id -u)),--allow-root) $(ARGS)
# Tests wait for about half of their time, so two cores keep more than two workers busy.
PYTEST := $(BIN)/python -m pytest --dist worksteal --durations=20
IMPROVING_GUIDE = $(shell $(BIN)/python -c "import gepa" 2>/dev/null && echo tests/improve/test_demo.py)

.PHONY: demo lab test test-quick bytecode lint guides pictures test-live bench bench-estimates bench-packing compare-local estimate-local

demo: $(VENV)/.demo  ## JupyterLab with a scripted model; needs no key
	$(BIN)/python -m agent_notebook.testing $(LAB)

lab: $(VENV)/.demo  ## JupyterLab with your own credentials
	$(BIN)/python -m jupyterlab $(LAB)

test: bytecode
	$(PYTEST) -n 4 $(ARGS)

test-quick: bytecode
	$(PYTEST) -n 3 tests/core $(ARGS)

bytecode: $(VENV)/.dev  # where PYTHONDONTWRITEBYTECODE is set, every kernel would compile the package anew
	$(BIN)/python -m compileall -q agent_notebook

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

guides: bytecode  ## writes each cell's real output into docs/guides; read the diff
	WRITE_GUIDES=1 $(BIN)/python -m pytest tests/project/test_guides.py $(IMPROVING_GUIDE) $(ARGS)

pictures: bytecode  ## retakes the guides' pictures in JupyterLab; ARGS="-k work-safely" picks a guide
	$(BIN)/python -m pytest tests/browser/take_pictures.py $(ARGS)

test-live: $(VENV)/.dev  ## against the real service, with your credentials; it costs money
	$(BIN)/python -m pytest --noconftest tests/live/check_service.py $(ARGS)

bench: $(VENV)/.dev $(VENV)/.bench
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(ARGS)

bench-estimates: $(VENV)/.dev $(VENV)/.bench  ## how often estimates hold the truth, beside ppi-python
	PYTHONPATH=tests $(BIN)/python -m benchmarks.estimates $(ARGS)

bench-packing: $(VENV)/.dev $(VENV)/.bench  ## what --pack saves, beside single rows and chatlas; needs DATA
	$(BIN)/python -m benchmarks.packing --data "$(DATA)"

compare-local: $(VENV)/.dev  ## a comparison on a local server, checked against a separate count; needs URL and DATA
	$(BIN)/python -m benchmarks.local_model --url "$(URL)" --data "$(DATA)" $(ARGS)

estimate-local: $(VENV)/.dev $(VENV)/.bench  ## estimates on a local model's real errors; needs URL and DATA
	PYTHONPATH=tests $(BIN)/python -m benchmarks.local_estimates --url "$(URL)" --data "$(DATA)" $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

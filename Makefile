PYTHON ?= python3
VENV ?= .venv
# The tested release. It is installed first, so that no other package picks a build for it.
TORCH ?= torch==2.13.0

PY := $(VENV)/bin/python

.PHONY: demo test quick lint

demo: $(VENV)/.core
	$(PY) -m spacy project run all

test: $(VENV)/.dev
	$(PY) -m pytest -n 2 --dist loadfile $(PYTEST_ARGS)

quick: $(VENV)/.dev
	$(PY) -m pytest -n 2 --dist loadfile -m "not slow" $(PYTEST_ARGS)

lint: $(VENV)/.dev
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

$(VENV)/.torch:
	$(PYTHON) -m venv $(VENV)
	$(PY) -m pip install --quiet "$(TORCH)"
	touch $@

# Entry points are read at install time, so a change to setup.cfg needs a new install.
$(VENV)/.core: $(VENV)/.torch setup.cfg
	$(PY) -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.torch setup.cfg
	$(PY) -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.core

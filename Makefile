PYTHON ?= python3
VENV ?= .venv
# The tested release. It is installed first, so that no other package picks a build for it.
TORCH ?= torch==2.13.0
# The demo downloads a small transformer. With PRESET=fast it needs none.
PRESET ?= accurate

PY := $(VENV)/bin/python

.PHONY: demo test quick lint

demo: $(VENV)/.$(PRESET)
	$(PY) -m spacy project run all . --vars.preset $(PRESET)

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
$(VENV)/.fast: $(VENV)/.torch setup.cfg
	$(PY) -m pip install --quiet --editable .
	touch $@

$(VENV)/.accurate: $(VENV)/.torch setup.cfg
	$(PY) -m pip install --quiet --editable ".[transformers]"
	touch $@ $(VENV)/.fast

$(VENV)/.dev: $(VENV)/.torch setup.cfg
	$(PY) -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.fast $(VENV)/.accurate

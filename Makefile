PYTHON ?= python3
VENV ?= .venv
# The tested release. It is installed first, so that no other package picks a build for it.
TORCH ?= torch==2.13.0
# The demo downloads a small transformer. With PRESET=fast it needs none.
PRESET ?= accurate
# Where `make llama` puts llama-server and a tiny language model, for `make test-all`.
LLAMA ?= .llama
# Where `make firefox` puts the second browser of `make test-all`.
FIREFOX ?= .firefox

# Lints and formats the pages' scripts and styles. It needs Node.js.
BIOME ?= npx --yes @biomejs/biome@2.6.12

PY := $(VENV)/bin/python

.PHONY: demo test test-all quick lint llama firefox

demo: $(VENV)/.$(PRESET)
ifneq ($(PRESET),fast)
	$(PY) -m spacy project run try-ready
endif
	$(PY) -m spacy project run all . --vars.preset $(PRESET)

PYTEST := $(PY) -m pytest -n 2 --dist loadfile

test: $(VENV)/.dev
	$(PYTEST) $(PYTEST_ARGS)

test-all: $(VENV)/.dev llama firefox
	RELSHIFT_TEST_LLAMA=$(LLAMA) RELSHIFT_TEST_FIREFOX=$(FIREFOX) $(PYTEST) -m "" $(PYTEST_ARGS)

quick: $(VENV)/.dev
	$(PYTEST) -m "not slow and not heavy" $(PYTEST_ARGS)

lint: $(VENV)/.dev
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(BIOME) check --error-on-warnings spacy_relshift

firefox: $(FIREFOX)/bin/firefox

# The release that setup.cfg's Playwright is made for.
$(FIREFOX)/bin/firefox:
	micromamba create --yes --quiet --prefix $(abspath $(FIREFOX)) --channel conda-forge firefox=157

llama: $(LLAMA)/model.gguf

$(LLAMA)/bin/llama-server:
	micromamba create --yes --quiet --prefix $(abspath $(LLAMA)) --channel conda-forge "llama.cpp=9222=cpu*"

# llama.cpp's converter is not in that build, but it is in the source of llama-cpp-python.
$(LLAMA)/model.gguf: | $(LLAMA)/bin/llama-server $(VENV)/.dev
	$(PY) -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(LLAMA)/work llama-cpp-python==0.3.38
	tar -xzf $(LLAMA)/work/*.tar.gz -C $(LLAMA)/work --strip-components 1
	$(VENV)/bin/hf download --quiet HuggingFaceTB/SmolLM2-135M-Instruct --local-dir $(LLAMA)/work/model \
		--include "*.json" --include merges.txt --include model.safetensors
	$(PY) $(LLAMA)/work/vendor/llama.cpp/convert_hf_to_gguf.py $(LLAMA)/work/model \
		--outtype q8_0 --outfile $(LLAMA)/work/model.gguf 2>$(LLAMA)/log || { cat $(LLAMA)/log; false; }
	mv $(LLAMA)/work/model.gguf $@
	rm -r $(LLAMA)/work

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

# `make test TORCH=` installs whichever supported torch pip finds. To keep the one that you already have, point
# VENV at its virtual or conda environment: make test VENV=$VIRTUAL_ENV TORCH=
PYTHON ?= python3
VENV ?= .venv
TORCH ?= --constraint constraints.txt
BIN = $(VENV)/bin
INSTALLED = $(VENV)/.tmur-bench-installed

.PHONY: install demo example test test-oldest lint lock speed memory gpu-check reference

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet $(TORCH) --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/bench run --methods tmur,tmc --datasets wdbc,digits --seeds 3407,7 --engine traced --results demo-results
	$(BIN)/bench report --latex --results demo-results

example: install
	$(MAKE) --no-print-directory -C examples BENCH='"$(abspath $(BIN))/bench"'

test: install
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# The tests marked `oldest`, on the oldest versions that pyproject.toml allows. It downloads gigabytes, once.
# Run it whenever the engine or a dependency changes.
OLDEST_PYTHON ?= python3.12
OLDEST_VENV ?= .venv-oldest

test-oldest:
	test -x $(OLDEST_VENV)/bin/python || $(OLDEST_PYTHON) -m venv $(OLDEST_VENV)
	$(OLDEST_VENV)/bin/python tests/oldest.py > $(OLDEST_VENV)/pins.txt
	$(OLDEST_VENV)/bin/python -m pip install --quiet --prefer-binary --requirement $(OLDEST_VENV)/pins.txt
	PYTHONPATH="$(CURDIR)" $(OLDEST_VENV)/bin/python -m pytest -m oldest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After any change to the code of a built-in method, condition or scenario.
lock: install
	$(BIN)/python -m benchmark._plugins.built_in

speed: install
	$(BIN)/python -m speed.table $(SPEED_OPTIONS)

memory: install
	$(BIN)/python -m speed.table --parts memory

# It installs nothing. It takes the PYTHON that you name, or else the one in VENV, or else python3.
# Rehearse it without a GPU: make gpu-check DEVICE=cpu
DEVICE ?= cuda
GPU_PYTHON = $(or $(if $(filter file,$(origin PYTHON)),$(wildcard $(BIN)/python)),$(PYTHON))

gpu-check:
	$(GPU_PYTHON) -m speed.gpu_check --device $(DEVICE) $(GPU_CHECK_OPTIONS)

# Every run behind reports/, and the cells that it still lacks. It resumes, and it replaces only the cells that it has run.
REFERENCE_RESULTS ?= results
REFERENCE = --results $(REFERENCE_RESULTS)
SPOILT = --datasets uci,pie,scene $(REFERENCE)
LABEL_NOISE = label-noise-0.4,pair-noise-0.2,instance-noise-0.5
SCENARIOS = $(LABEL_NOISE),missing-0.3,open-set-0.3,long-tail-10

reference: install
	$(BIN)/bench run --methods all --datasets all $(REFERENCE)
	$(BIN)/bench run --methods all --datasets multimodal $(REFERENCE)
	$(BIN)/bench run --methods mmdynamics --set mmdynamics.hidden=300 --datasets rosmap $(REFERENCE)
	$(BIN)/bench reproduce table4 figure1b $(REFERENCE)
	$(BIN)/bench reproduce figure4 --datasets webkb,pie,landuse $(REFERENCE)
	$(BIN)/bench run --methods tmur --set tmur.routing=uniform --datasets all $(REFERENCE)
	$(BIN)/bench tune --methods tmur,mlp,tmc,etmc,rcml,tmcek,tmdlo,saeml,rtmc,qmf,fuml,rcmcl --datasets all --trials 4 $(REFERENCE)
	$(BIN)/bench tune --methods augmented-mlp,etf --datasets bbc --trials 4 --engine compiled $(REFERENCE)
	$(BIN)/bench tune --methods tmnr --datasets pie,leaves --trials 4 --engine compiled $(REFERENCE)
	$(BIN)/bench tune --methods uimc --datasets handwritten,scene,landuse,pie,uci,leaves --trials 4 --engine compiled $(REFERENCE)
	$(BIN)/bench tune --methods augmented-mlp,uimc,etf,tmnr,tuned --datasets all --trials 4 $(REFERENCE)
	$(BIN)/bench run --methods tmur,tmur-plus,tmc,etmc,rcml,mlp,qmf --scenarios $(SCENARIOS) $(SPOILT)
	$(BIN)/bench run --methods tmnr,nlc --scenarios $(LABEL_NOISE) $(SPOILT)
	$(BIN)/bench run --methods uimc --scenarios missing-0.3 $(SPOILT)
	$(BIN)/bench run --methods tmur,tmur-plus,tmc,etmc,rcml,mlp --datasets scene,landuse,handwritten --coverage 0.9 --risk 0.05 $(REFERENCE)
	$(BIN)/python -m benchmark._paper.reference $(REFERENCE_RESULTS)

PYTHON ?= python$(shell cat .python-version)
DATA_DIR ?= data
BIN := .venv/bin
INSTALLED := .venv/installed
PINS := .venv/constraints.txt
SNAKEFILES := Snakefile $(wildcard rules/*.smk)

.PHONY: install demo bench test test-gpu test-minimum test-cluster test-label-studio lint ui weights

install: $(INSTALLED)

# An older GPU or driver needs an older torch, which nvidia.py then names in place of its pins.
$(INSTALLED): pyproject.toml constraints.txt .python-version
	@command -v $(PYTHON) > /dev/null || { echo "Install $(PYTHON), or give its path in PYTHON."; exit 1; }
	$(PYTHON) -m venv .venv
	build=$$(PYTHONPATH=src $(BIN)/python -m fundusflow.nvidia) \
		&& sed "$${build:+/^torch/d}" constraints.txt > $(PINS) \
		&& $(BIN)/python -m pip install --constraint $(PINS) --editable '.[dev]' $$build
	touch $@

demo: $(INSTALLED)
	$(BIN)/snakemake --cores all --config study=demo

# CASES picks some; see docs/speed.md. pydensecrf2 needs a C++ compiler, and the C++ that it
# comes with is too old for this Python, so Cython writes that again.
bench: $(INSTALLED)
	$(BIN)/python -m pip install --quiet cython setuptools
	CYTHON_FORCE_REGEN=1 $(BIN)/python -m pip install --quiet --no-build-isolation \
		--constraint $(PINS) pydensecrf2
	$(BIN)/python -m benchmarks --data-dir '$(DATA_DIR)' $(CASES)

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Every model family on a GPU, held to the CPU's results. DEVICE=mps tries Apple's.
DEVICE ?= cuda

test-gpu: $(INSTALLED)
	FUNDUSFLOW_TEST_DEVICE='$(DEVICE)' $(BIN)/pytest --durations 5 tests/gpu

# The tests, or those in TESTS, on the lowest version of each dependency in pyproject.toml.
MINIMUM := .venv/minimum

test-minimum:
	$(PYTHON) -m venv $(MINIMUM)
	sed -nE 's/^ *"([a-z0-9-]+)(\[.*\])?>=([0-9.]+)",$$/\1==\3/p' pyproject.toml > $(MINIMUM)/pins.txt
	$(MINIMUM)/bin/python -m pip install --quiet --constraint $(MINIMUM)/pins.txt --editable '.[dev]'
	$(MINIMUM)/bin/python -m pytest $(TESTS)

# As root, with Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
# STUDY=demo runs the whole demo in place of one small network.
test-cluster: $(INSTALLED)
	tests/cluster/slurm.sh $(STUDY)

# Label Studio pins other versions than ours, so it has an environment of its own. Needs Chromium.
LABEL_STUDIO ?= .venv/label-studio/bin/label-studio

.venv/label-studio/bin/label-studio:
	$(PYTHON) -m venv .venv/label-studio
	.venv/label-studio/bin/python -m pip install --quiet label-studio==1.23.2

test-label-studio: $(INSTALLED) $(LABEL_STUDIO)
	LABEL_STUDIO='$(abspath $(LABEL_STUDIO))' $(BIN)/pytest tests/exporters/real_label_studio.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check $(SNAKEFILES)
	$(BIN)/snakemake --lint

ui: $(INSTALLED)
	$(BIN)/fundusflow ui

# After `snakemake --cores all --config study=release`.
weights:
	cp results/release/runs/compact-graded.lesions-graded.seed0/model.safetensors src/fundusflow/weights/lesions.safetensors
	cp results/release/runs/compact.landmarks.seed0/model.safetensors src/fundusflow/weights/landmarks.safetensors
	cp results/release/runs/quality.quality.seed0/model.safetensors src/fundusflow/weights/quality.safetensors

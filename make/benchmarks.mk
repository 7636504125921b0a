.PHONY: bench bench-quality bench-speed bench-models bench-ledgers bench-quick bench-data test-torch

BENCH_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/daicho
MEM0_ENV ?= $(BENCH_CACHE)/mem0
TORCH_ENV ?= $(BENCH_CACHE)/torch
MEM0 := --mem0 $(MEM0_ENV)/bin/python

bench: bench-quality bench-speed ## Measure recall's quality and speed beside mem0 (DATA=folder)

bench-quality: bench-data $(INSTALLED) $(MEM0_ENV)/ready ## Measure recall's quality, and what each signal adds (DATA=folder)
	$(BIN)/python -m benchmarks.quality $(DATA) --signals --variants $(MEM0)

bench-speed: bench-data $(INSTALLED) $(MEM0_ENV)/ready ## Measure recall, ingest and remember beside mem0 (DATA=folder)
	$(BIN)/python -m benchmarks.speed $(DATA) $(MEM0)

bench-models: $(INSTALLED) ## Measure what the default embedder costs, beside MiniLM
	$(BIN)/python -m benchmarks.models

bench-ledgers: bench-data $(INSTALLED) ## Check that recall is the same embedded and on Kafka (DATA=folder)
	$(BIN)/python -m benchmarks.quality $(DATA) --kafka

bench-quick: bench-data $(INSTALLED) $(MEM0_ENV)/ready ## Measure quality and speed on one conversation of each set (DATA=folder)
	$(BIN)/python -m benchmarks.quality $(DATA) --quick
	$(BIN)/python -m benchmarks.speed $(DATA) --quick $(MEM0)

bench-data:
	@test -d "$(DATA)" || { echo "Set DATA to the folder of the data sets: see docs/benchmarks.md."; exit 2; }

test-torch: $(TORCH_ENV)/ready ## Test the models that run on torch, in an environment of their own
	$(TORCH_ENV)/bin/python -m pytest -m torch $(shell grep -rl --include='*.py' 'mark\.torch' tests)
	$(TORCH_ENV)/bin/python -m pytest -q tests/models/onnx  # with the older tokenizers that torch brings

# conda-forge has spaCy's model, which PyPI lacks, and a torch without gigabytes of CUDA.
$(MEM0_ENV)/ready:
	micromamba create -y -q -p $(MEM0_ENV) -c conda-forge python=3.11 pip spacy-model-en_core_web_sm
	$(MEM0_ENV)/bin/python -m pip install -q mem0ai==2.2.1 'fastembed>=0.7'
	touch $@

$(TORCH_ENV)/ready: pyproject.toml
	test -d $(TORCH_ENV) || micromamba create -y -q -p $(TORCH_ENV) -c conda-forge python=3.11 pip pytorch-cpu
	$(TORCH_ENV)/bin/python -m pip install -q -e '.[torch,dev]'
	touch $@

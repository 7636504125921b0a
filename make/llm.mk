.PHONY: test-llama

LLAMA_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/daicho
LLAMA_SERVER ?= $(or $(shell command -v llama-server),$(LLAMA_CACHE)/llama.cpp/bin/llama-server)
LLAMA_MODEL ?= $(LLAMA_CACHE)/SmolLM2-135M-Instruct.gguf

test-llama: $(INSTALLED) $(LLAMA_SERVER) $(LLAMA_MODEL) ## Test the model client against llama.cpp (needs llama-server or micromamba)
	LLAMA_SERVER=$(LLAMA_SERVER) LLAMA_MODEL=$(LLAMA_MODEL) $(BIN)/pytest -m llama tests/models/test_llama.py

$(LLAMA_CACHE)/llama.cpp/bin/llama-server:
	micromamba create -y -q -p $(LLAMA_CACHE)/llama.cpp -c conda-forge 'llama.cpp=*=cpu*'

$(LLAMA_CACHE)/SmolLM2-135M-Instruct.gguf: | $(INSTALLED)
	$(BIN)/python -m venv $(LLAMA_CACHE)/gguf-tools
	$(LLAMA_CACHE)/gguf-tools/bin/pip install -q gguf huggingface-hub
	$(LLAMA_CACHE)/gguf-tools/bin/python -m dev.gguf_model HuggingFaceTB/SmolLM2-135M-Instruct $@

.PHONY: bench-answers

bench-answers: bench-data $(INSTALLED) ## Measure answer accuracy with your own model and tokens (DATA=folder)
	$(BIN)/python -m benchmarks.answers $(DATA)

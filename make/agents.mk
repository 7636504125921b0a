.PHONY: bench-startup

bench-startup: $(INSTALLED) ## Measure how quickly `daicho brief` starts, beside importing httpx
	$(BIN)/python -m benchmarks.startup

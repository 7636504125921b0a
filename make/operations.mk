.PHONY: bench-replay

bench-replay: $(INSTALLED) ## Measure replay against a bare read, decode and decrypt loop, and its memory
	$(BIN)/python -m benchmarks.replay

.PHONY: bench-scale

bench-scale: $(INSTALLED) ## Measure a node at 100,000 and 1,000,000 memories, and after 100,000 single writes
	$(BIN)/python -m benchmarks.scale.growth
	$(BIN)/python -m benchmarks.scale.wear

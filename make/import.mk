.PHONY: bench-import
bench-import: $(INSTALLED) ## Measure the memory that importing a 500 MB export takes
	$(BIN)/python -m benchmarks.import_memory

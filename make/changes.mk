.PHONY: bench-changes fit-changes

bench-changes: $(INSTALLED) ## Measure what happens when one statement follows another (DATA=folder, or the pairs that ship)
	$(BIN)/python -m benchmarks.changes $(DATA)

fit-changes: $(INSTALLED) ## Fit the model of changed facts to the pairs in dev/changes, and measure it
	$(BIN)/python -m dev.changes.fit ibm-granite/granite-embedding-97m-multilingual-r2 Xenova/all-MiniLM-L6-v2 none

.PHONY: bench-scale bench-users bench-nearest bench-release test-large

bench-scale: $(INSTALLED) ## Measure a node at 100,000 and 1,000,000 memories, and after 100,000 single writes
	$(BIN)/python -m benchmarks.scale.growth
	$(BIN)/python -m benchmarks.scale.large
	$(BIN)/python -m benchmarks.scale.wear

bench-nearest: bench-data $(INSTALLED) ## Measure the quantised search on 100,000 real vectors (DATA=folder)
	$(BIN)/python -m benchmarks.scale.nearest $(DATA)

bench-release: $(INSTALLED) ## Measure a cold recall and an ingest beside the last release, and check an upgrade from it
	$(BIN)/python -m benchmarks.release

test-large: $(INSTALLED) ## Test that an identity of hundreds of megabytes stops nobody
	$(BIN)/pytest -q -m large tests/projections/store

bench-users: $(INSTALLED) ## Measure one backend key with 10,000 users on one node
	$(BIN)/python -m benchmarks.scale.users

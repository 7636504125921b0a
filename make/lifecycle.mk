.PHONY: bench-months

bench-months: $(INSTALLED) ## Simulate 180 days of use, and see the live count level off
	$(BIN)/python -m benchmarks.months

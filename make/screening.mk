.PHONY: fit-screening

fit-screening: $(INSTALLED) ## Fit the gate's classifier to the sentences in dev/screening, and measure it
	$(BIN)/python -m dev.screening.fit
	$(BIN)/python -m benchmarks.gate

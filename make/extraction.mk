.PHONY: fit-extraction

fit-extraction: $(INSTALLED) ## Fit the classifier of extraction to the sentences in dev/extraction, and measure it
	$(BIN)/python -m dev.extraction.fit
	$(BIN)/python -m dev.extraction.measure

.PHONY: console-picture bench-console
console-picture: $(INSTALLED) ## Take docs/console.png again, of sample data; needs Chromium
	$(BIN)/python -m dev.console_picture docs/console.png

bench-console: $(INSTALLED) ## Time the console with 100,000 memories; needs Chromium
	$(BIN)/python -m benchmarks.console

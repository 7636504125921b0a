.PHONY: clients clients-lock

TYPESCRIPT := clients/typescript

clients: $(INSTALLED) $(TYPESCRIPT)/node_modules/.package-lock.json ## Build the light Python client and the TypeScript client into dist/
	$(BIN)/python -m build --outdir dist clients/python
	cd $(TYPESCRIPT) && PYTHON=$(abspath $(BIN))/python npm pack --silent --pack-destination $(CURDIR)/dist

test-tools: $(TYPESCRIPT)/node_modules/.package-lock.json

$(TYPESCRIPT)/node_modules/.package-lock.json: $(TYPESCRIPT)/package-lock.json
	cd $(TYPESCRIPT) && npm ci --silent --no-audit --no-fund --ignore-scripts

clients-lock: ## Pin the newest build tools of the TypeScript client
	cd $(TYPESCRIPT) && npm update --silent --no-audit --no-fund --ignore-scripts && node scripts/drop-funding.mjs

.PHONY: test-tools

TOOLS_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/daicho
MCP_MEMORY := 2026.8.31

test-tools: $(TOOLS_CACHE)/pgvector/ready $(TOOLS_CACHE)/mcp-memory/$(MCP_MEMORY) ## Fetch what the migration tests move from (needs micromamba and npm)

$(TOOLS_CACHE)/pgvector/ready:
	micromamba create -y -q -p $(@D) -c conda-forge postgresql=18 pgvector=0.8
	touch $@

$(TOOLS_CACHE)/mcp-memory/$(MCP_MEMORY):
	mkdir -p $(@D)
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix $(@D) @modelcontextprotocol/server-memory@$(MCP_MEMORY)
	touch $@

.PHONY: bench-startup

bench-startup: $(INSTALLED) ## Measure how quickly `daicho brief` starts, beside importing httpx
	$(BIN)/python -m benchmarks.startup

.PHONY: test-claude-code

CLAUDE_CODE_VERSION ?= 2.1.358
CLAUDE_CODE_HOME := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/daicho/claude-code/$(CLAUDE_CODE_VERSION)
CLAUDE_CODE := $(CLAUDE_CODE_HOME)/node_modules/.bin/claude

test-claude-code: $(INSTALLED) $(CLAUDE_CODE) ## Drive the real Claude Code against a scripted model, with no network (needs Linux, npm and ip)
	CLAUDE_CODE=$(CLAUDE_CODE) unshare --map-root-user --net sh -ec \
		'PATH=$$PATH:/usr/sbin:/sbin; ip link set lo up; $(BIN)/pytest -q -m claude_code tests/end_to_end/test_claude_code.py'

$(CLAUDE_CODE):
	mkdir -p $(CLAUDE_CODE_HOME)
	npm install --silent --no-audit --no-fund --prefix $(CLAUDE_CODE_HOME) @anthropic-ai/claude-code@$(CLAUDE_CODE_VERSION)

# The command center's tests and checks. Their tools come from npm; the product needs none of them.

WEB_TOOLS := test/browser/node_modules
WEB_SOURCES = $(foreach kind,js css,$(call files,fleetd/web plugins test/browser,*.$(kind)))

.PHONY: lint-web lint-web-style lint-web-types format-web

$(WEB_TOOLS)/.package-lock.json: test/browser/package-lock.json
	@echo "Installing the tools in test/browser/package.json with npm"
	@cd test/browser && npm ci --silent --ignore-scripts --no-audit --no-fund

# Where there is no Chromium or no npm, these programs say that they skip.
CHROMIUM ?= $(shell command -v chromium-headless-shell || command -v chromium)
CAN_BROWSE := $(and $(CHROMIUM),$(shell command -v npm))
BROWSING := $(if $(CAN_BROWSE),$(WEB_TOOLS)/.package-lock.json)
$(BUILD)/test/bench/fleetd/bench_page: | $(BROWSING)
$(BUILD)/test/browser/%: test/browser/%.js | $(BROWSING)
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nexec test/browser/run %s\n' $< >$@ && chmod 755 $@

lint-web: lint-web-style lint-web-types

lint-web-style: $(WEB_TOOLS)/.package-lock.json
	@$(WEB_TOOLS)/.bin/biome check --error-on-warnings $(call chosen,$(WEB_SOURCES))

lint-web-types: $(WEB_TOOLS)/.package-lock.json
	@$(WEB_TOOLS)/.bin/tsc --project test/browser/tsconfig.json

format-web: $(WEB_TOOLS)/.package-lock.json
	@$(WEB_TOOLS)/.bin/biome check --write $(call chosen,$(WEB_SOURCES))

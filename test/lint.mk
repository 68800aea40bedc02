# `make lint`. ONLY=WORD keeps the C files with WORD in their path.

SHELL_SCRIPTS = $(shell grep --exclude-dir=node_modules -rlE '^#!/.*(ba)?sh$$|^# shellcheck shell=' .ci etc test)
MAN_PAGES = $(wildcard man/*.[1-8])

.PHONY: lint-format lint-tidy lint-shell lint-man lint-includes

lint:
	@etc/install-packages build lint
	@$(MAKE) -j$(JOBS) -k lint-web lint-format lint-tidy lint-shell lint-man lint-includes

format:
	@clang-format -i $(call chosen,$(C_SOURCES) $(C_HEADERS))

lint-format:
	@clang-format --dry-run -Werror $(call chosen,$(C_SOURCES) $(C_HEADERS))

lint-tidy: $(patsubst %,$(BUILD)/lint/%.tidy,$(call chosen,$(C_SOURCES)))

# The object file stands in for the headers that the source includes.
$(BUILD)/lint/%.c.tidy: %.c $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	@echo "  TIDY  $<"
	@clang-tidy --quiet $< -- $(LANGUAGE) $(DEFINES) >$@.log 2>&1 || { cat $@.log; false; }
	@touch $@

lint-shell:
	@shellcheck -x $(SHELL_SCRIPTS)

lint-man:
	@mandoc -T lint -W warning $(MAN_PAGES)

lint-includes:
	@test/check-includes

# `make fuzz` runs each target for DURATION seconds; `make fuzz-short` gives each the same few
# thousand inputs every time. ONLY=WORD keeps the targets with WORD in their path.

DURATION ?= 600
FUZZ_CC ?= clang
CLANG_QUIET := -Wno-unknown-warning-option -Wno-missing-field-initializers
FUZZ_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(call files,test/fuzz,fuzz_*.c))

.PHONY: fuzz fuzz-short fuzz-programs fuzz-run

fuzz: FUZZ_FLAGS = -max_total_time=$(DURATION)
fuzz-short: FUZZ_FLAGS = -seed=1 -runs=3000 -max_total_time=20
fuzz fuzz-short:
	@etc/install-packages build fuzz
	@$(MAKE) fuzz-run BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' FUZZ_FLAGS='$(FUZZ_FLAGS)' \
		CFLAGS='-O1 -g -fno-omit-frame-pointer $(CLANG_QUIET)' \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

fuzz-programs: programs $(call chosen,$(FUZZ_PROGRAMS))

fuzz-run:
	@$(MAKE) -j$(JOBS) fuzz-programs
	@test/fuzz/run $(BUILD) '$(FUZZ_FLAGS)' $(call chosen,$(FUZZ_PROGRAMS))

# fuzz.c replaces the few of Check's functions that these helpers reach.
FUZZ_LIBRARIES = -fsanitize=fuzzer -Wl,--allow-multiple-definition $(CHECK_LIBRARIES)
FUZZ_HELPERS := $(wildcard test/support/*.c) test/unit/mspd/inav_rig.c test/unit/rovecommd/rover_rig.c \
	test/unit/broker/uplink_sandbox.c
$(BUILD)/lib/fuzz.a: $(call objects,$(FUZZ_HELPERS))
	@mkdir -p $(@D)
	@rm -f $@ && $(AR) qcs $@ $^

define fuzz_rule
$(BUILD)/$(1:.c=): $(call objects,$1 test/fuzz/fuzz.c) $(call archive,fuzz $(call part,3,$1) libcommon)
	$$(call link,$$(FUZZ_LIBRARIES))
endef
$(foreach source,$(call files,test/fuzz,fuzz_*.c),$(eval $(call fuzz_rule,$(source))))

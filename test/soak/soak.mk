# `make soak` runs two demo stacks under faults for MINUTES. Each kills the processes that the other
# spares, so that every process both dies and lives to the end while its peers die.

MINUTES ?= 30

.PHONY: soak

soak: packages
	@$(MAKE) -j$(JOBS) programs $(BUILD)/test/soak/soak $(BUILD)/test/preload/slow_disk.so
	@export MUSTER_BUILD=$(abspath $(BUILD)) SOAK_MINUTES=$(MINUTES); \
		SOAK_HALF=0 $(BUILD)/test/soak/soak & SOAK_HALF=1 $(BUILD)/test/soak/soak; \
		second=$$?; wait $$! && exit $$second

$(BUILD)/test/soak/soak: $(call objects,$(wildcard test/soak/*.c)) $(call archive,test libcommon)
	$(call link,$(CHECK_LIBRARIES))

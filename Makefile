VERSION := 0.2.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2

MAKEFLAGS += --no-builtin-rules --no-print-directory
JOBS ?= $(shell nproc)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-truncation -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wvla -Wundef -Wpointer-arith $(if $(CI),-Werror)
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -I.
HARDENING := -fPIE -fstack-protector-strong
# Every program is offered every library and keeps only those that it calls.
LINKING := -pie -pthread -Wl,--as-needed,--gc-sections,-z,relro,-z,now
LIBRARIES := -levent_openssl -levent_extra -levent_core -ljansson -lsodium -lsqlite3 -lcurl \
	-lnats -lwslay -lexpat -ljpeg -lpng -lssl -lcrypto -lm
CHECK_LIBRARIES = $(shell pkg-config --libs check)

# A program is NAME:FOLDER: the main.c there, linked with its top-level folder and libcommon.
FOLDERS := libcommon broker fleetd jobd mspd rovecommd plugins
PLUGINS := $(patsubst plugins/%/main.c,%,$(wildcard plugins/*/main.c))
PROGRAMS := brokerd:broker/bus sitelinkd:broker/sitelink uplinkd:broker/uplink \
	mavlinkd:broker/mavlink mavsim:broker/mavlink/sim \
	fleetd:fleetd camerad:fleetd/camera fleetctl:fleetd/ctl \
	jobd:jobd \
	mspd:mspd mspsim:mspd/sim \
	rovecommd:rovecommd rovesim:rovecommd/sim \
	$(foreach id,$(PLUGINS),muster-$(id):plugins/$(id))

files = $(sort $(shell find $(wildcard $1) -name '$2' -not -path '*/node_modules/*'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)
archive = $(patsubst %,$(BUILD)/lib/%.a,$1)
part = $(word $1,$(subst /, ,$2))

C_SOURCES := $(call files,$(FOLDERS) test,*.c)
C_HEADERS := $(call files,$(FOLDERS) test,*.h)
TEST_SOURCES := $(call files,test,test_*.c)
BENCH_SOURCES := $(call files,test,bench_*.c)
PRELOAD_SOURCES := $(wildcard test/preload/*.c)
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(BUILD)/%)
BENCH_PROGRAMS := $(BENCH_SOURCES:%.c=$(BUILD)/%)
# The sanitizers see nothing of a page, so their run leaves the browser out.
TEST_PROGRAMS += $(if $(SANITIZE),,$(patsubst %.js,$(BUILD)/%,$(wildcard test/browser/test_*.js)))

.PHONY: all programs test-programs packages demo test test-sanitized bench lint format clean
.DELETE_ON_ERROR:
.SECONDARY:

all:
	@$(MAKE) -j$(JOBS) programs

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) -ffunction-sections $(CPPFLAGS) $(CFLAGS) \
		$(SANITIZE) $(DEFINES) -MMD -MP -c $< -o $@

$(BUILD)/obj/libcommon/daemon/flags.o $(BUILD)/lint/libcommon/daemon/flags.c.tidy: \
	DEFINES := -DMUSTER_VERSION='"$(VERSION)"'
$(BUILD)/obj/libcommon/daemon/flags.o: Makefile

define link
@mkdir -p $(@D)
@echo "  LINK  $@"
@$(CC) $(CFLAGS) $(SANITIZE) $(LINKING) $(LDFLAGS) $^ $1 $(LIBRARIES) -o $@
endef

define archive_rule
$(call archive,$1): $(call objects,$(filter-out %/main.c $(TEST_SOURCES) $(BENCH_SOURCES) \
		$(PRELOAD_SOURCES) test/fuzz/% test/soak/%,$(filter $1/%,$(C_SOURCES))))
	@mkdir -p $$(@D)
	@rm -f $$@ && $(AR) qcs $$@ $$^
endef
$(foreach folder,$(FOLDERS) test,$(eval $(call archive_rule,$(folder))))

# The linker takes the first of two archive members that define one name, and says nothing.
programs: $(FOLDERS:%=$(BUILD)/lib/%.checked)
$(BUILD)/lib/%.checked: $(call archive,%) $(call archive,libcommon)
	@nm -g --defined-only $^ >$@
	@awk '$$2 ~ /^[BDRT]$$/ && seen[$$3]++ { print "defined twice in $*/ and libcommon/:", $$3; \
		failed = 1 } END { exit failed }' $@

define program_rule
programs: $(BUILD)/bin/$1
$(BUILD)/bin/$1: $(call objects,$2/main.c) $(call archive,$(call part,1,$2) libcommon)
	$$(call link)
endef
name_of = $(firstword $(subst :, ,$1))
folder_of = $(lastword $(subst :, ,$1))
$(foreach entry,$(PROGRAMS),\
	$(eval $(call program_rule,$(call name_of,$(entry)),$(call folder_of,$(entry)))))

# A test or benchmark in test/KIND/FOLDER/ may also call the code of that top-level folder.
# The benchmark of all interfaces calls the SDK.
folder_under = $(patsubst interfaces,plugins,$(call part,3,$1))
define test_rule
$(BUILD)/$(1:.c=): $(call objects,$1) \
		$(call archive,test $(filter-out libcommon,$(filter $(FOLDERS),$(call folder_under,$1))) libcommon)
	$$(call link,$$(CHECK_LIBRARIES))
endef
$(foreach source,$(TEST_SOURCES) $(BENCH_SOURCES),$(eval $(call test_rule,$(source))))

# Faults that tests put under a real program with LD_PRELOAD.
test-programs: $(PRELOAD_SOURCES:%.c=$(BUILD)/%.so)
$(BUILD)/test/preload/%.so: test/preload/%.c
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIC -shared $< -o $@

# The build folder is laid out like an installation, so programs find their files the same way.
SHARED_FILES := \
	$(wildcard etc/*.conf etc/*.json etc/*.nmconnection) \
	$(wildcard etc/completion/* etc/sites/* etc/supervisor/*.sh) \
	$(wildcard fleetd/api/openapi/*.json) \
	$(foreach kind,html css js svg,$(call files,fleetd/web,*.$(kind))) \
	$(wildcard plugins/*/droneos-plugin.json plugins/*/ui/*.js plugins/sdk/template/*)
programs: $(SHARED_FILES:%=$(BUILD)/share/muster/%)
$(BUILD)/share/muster/%: %
	@install -D -m 644 $< $@

# The page's libraries, where Debian's packages put them.
REACT ?= /usr/share/nodejs/react/umd/react.production.min.js
REACT_DOM ?= /usr/share/nodejs/react-dom/umd/react-dom.production.min.js
LEAFLET ?= /usr/share/javascript/leaflet
define page_library_rule
programs: $(BUILD)/share/muster/fleetd/web/lib/$1
$(BUILD)/share/muster/fleetd/web/lib/$1: $2
	@install -D -m 644 $$< $$@
endef
$(eval $(call page_library_rule,react.js,$(REACT)))
$(eval $(call page_library_rule,react-dom.js,$(REACT_DOM)))
$(eval $(call page_library_rule,leaflet.js,$(LEAFLET)/leaflet.min.js))
$(eval $(call page_library_rule,leaflet.css,$(LEAFLET)/leaflet.css))

programs: $(BUILD)/bin/muster
$(BUILD)/bin/muster: etc/muster Makefile
	@mkdir -p $(@D)
	@sed 's/@VERSION@/$(VERSION)/' $< >$@ && chmod 755 $@

packages:
	@etc/install-packages build

demo: packages
	@$(MAKE) all
	@etc/first-flight $(BUILD)/bin

# ONLY=WORD keeps the tests or benchmarks with WORD in their path.
chosen = $(if $(ONLY),$(foreach path,$1,$(if $(findstring $(ONLY),$(path)),$(path))),$1)

test-programs: programs $(call chosen,$(TEST_PROGRAMS) $(BENCH_PROGRAMS))

test:
	@etc/install-packages build test
	@$(MAKE) -j$(JOBS) test-programs
	@test/run $(BUILD) $(call chosen,$(TEST_PROGRAMS))

test-sanitized:
	@$(MAKE) test BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g -fno-omit-frame-pointer' \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'

bench:
	@etc/install-packages build test browser
	@$(MAKE) -j$(JOBS) test-programs
	@set -e; for bench in $(call chosen,$(BENCH_PROGRAMS)); do \
		MUSTER_BUILD=$(abspath $(BUILD)) $$bench; done

include etc/install.mk etc/debian/deb.mk test/lint.mk test/browser/browser.mk
include test/fuzz/fuzz.mk test/soak/soak.mk

clean:
	rm -rf $(BUILD)

-include $(C_SOURCES:%.c=$(BUILD)/obj/%.d)

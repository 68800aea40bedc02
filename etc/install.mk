# `make install` and `make uninstall`, and the plugin SDK as others build against it.

SDK_FILES := lib/libmuster-plugin.a lib/pkgconfig/muster-plugin.pc include/muster_plugin.h \
	include/muster_mode.h
SDK_LIBRARIES := -levent_openssl -levent_extra -levent_core -lsodium -lsqlite3 -lcurl -lwslay \
	-lssl -lcrypto -lm -pthread
OBJCOPY ?= objcopy

programs: $(SDK_FILES:%=$(BUILD)/%)

# One object, in which all but the SDK's own names are local, so that none meets a plugin's.
$(BUILD)/lib/libmuster-plugin.a: $(call objects,$(filter plugins/sdk/% plugins/mode/%,$(C_SOURCES))) \
		$(call archive,libcommon)
	@echo "  LINK  $@"
	@$(LD) -r $^ -o $(BUILD)/obj/muster-plugin.o
	@$(OBJCOPY) --wildcard -G '!muster_version' -G 'muster_*' $(BUILD)/obj/muster-plugin.o
	@rm -f $@ && $(AR) qcs $@ $(BUILD)/obj/muster-plugin.o

$(BUILD)/include/muster_plugin.h: plugins/sdk/muster_plugin.h
	@install -D -m 644 $< $@

$(BUILD)/include/muster_mode.h: plugins/mode/muster_mode.h
	@install -D -m 644 $< $@

$(BUILD)/lib/pkgconfig/muster-plugin.pc: etc/install.mk Makefile
	@mkdir -p $(@D)
	@printf '%s\n' 'prefix=$${pcfiledir}/../..' '' 'Name: muster-plugin' \
		'Description: The SDK for plugins of the Muster fleet stack' 'Version: $(VERSION)' \
		'Requires: jansson' 'Cflags: -I$${prefix}/include' \
		'Libs: -L$${prefix}/lib -lmuster-plugin $(SDK_LIBRARIES) $(SANITIZE)' >$@

.PHONY: install uninstall

ROOT = $(DESTDIR)$(PREFIX)
INSTALLED_PROGRAMS = muster $(foreach entry,$(PROGRAMS),$(call name_of,$(entry)))
COMPLETION := share/bash-completion/completions/fleetctl
man_path = share/man/man$(subst .,,$(suffix $1))/$(notdir $1)

install: all
	@echo "  INSTALL  $(ROOT)"
	@install -D -m 755 -t "$(ROOT)/bin" $(INSTALLED_PROGRAMS:%=$(BUILD)/bin/%)
	@set -e; for file in $(SDK_FILES) $$(cd $(BUILD) && find share/muster -type f); do \
		install -D -m 644 $(BUILD)/$$file "$(ROOT)/$$file"; done
	@set -e; $(foreach page,$(MAN_PAGES),install -D -m 644 $(page) "$(ROOT)/$(call man_path,$(page))";)
	@install -D -m 644 etc/completion/fleetctl.bash "$(ROOT)/$(COMPLETION)"

# State folders are left alone, and so is a plugin that a user put beside the bundled ones.
uninstall:
	@echo "  REMOVE  $(ROOT)"
	@for file in $(INSTALLED_PROGRAMS:%=bin/%) $(SDK_FILES) $(COMPLETION) \
			$(foreach page,$(MAN_PAGES),$(call man_path,$(page))); do \
		rm -f "$(ROOT)/$$file"; done
	@for folder in etc fleetd $(wildcard plugins/*); do rm -rf "$(ROOT)/share/muster/$$folder"; done
	@[ ! -d "$(ROOT)/share/muster" ] || find "$(ROOT)/share/muster" -type d -empty -delete

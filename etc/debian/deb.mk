# `make deb` builds BUILD/muster_VERSION_ARCH.deb from a copy of the sources, in which this folder
# is debian/.

MAINTAINER ?= $(or $(shell git log -1 --format='%an <%ae>' 2>/dev/null),$(USER) <$(USER)@$(shell uname -n)>)
DEB_SOURCE = $(BUILD)/deb/muster

.PHONY: deb

deb:
	@etc/install-packages build deb
	@rm -rf $(BUILD)/deb && mkdir -p $(DEB_SOURCE)
	@tar -c --exclude=node_modules Makefile *.md $(FOLDERS) etc man test | tar -x -C $(DEB_SOURCE)
	@cp -r etc/debian $(DEB_SOURCE)/debian
	@cd $(DEB_SOURCE)/debian && sed -i -e 's/@VERSION@/$(VERSION)/' -e "s/@DATE@/$$(date -R)/" \
		-e "s|@MAINTAINER@|$(MAINTAINER)|" changelog control
	@tail -n +1 /usr/share/doc/node-react/copyright /usr/share/doc/libjs-leaflet/copyright \
		>>$(DEB_SOURCE)/debian/copyright
	@cd $(DEB_SOURCE) && env -u MAKEFLAGS -u BUILD DEB_BUILD_OPTIONS=noautodbgsym \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean
	@mv $(BUILD)/deb/*.deb $(BUILD)/ && ls $(BUILD)/muster_$(VERSION)_*.deb

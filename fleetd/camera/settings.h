/* camerad's flags. */
#pragma once

#include "fleetd/camera/scene.h"
#include "libcommon/base/table.h"
#include "libcommon/daemon/daemon.h"

enum camera_source { SOURCE_NONE, SOURCE_URL, SOURCE_MODULE, SOURCE_SIMULATED };

struct camera_setup {
	enum camera_source source;
	char *address; /* the URL, which is secret, or a module's camera id; or NULL */
	struct mount mount;
};

struct camera_settings {
	struct table setups; /* by vehicle */
	struct scene scene;
};

/* Exits on a mistake. */
void camera_settings_parse(struct camera_settings *settings, struct daemon *daemon, int argc,
			   char **argv);
void camera_settings_clear(struct camera_settings *settings);

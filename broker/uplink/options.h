/* uplinkd's settings, from its flags, de_comm's file and the state file, in that order. */
#pragma once

#include "broker/uplink/unit.h"
#include "libcommon/daemon/daemon.h"
#include "libcommon/de/config.h"
#include "libcommon/http/tls.h"

struct uplink_options {
	struct unit_settings settings;
	struct unit_identity identity; /* with no party id if none was ever made */
	struct tls_trust trust;
	struct de_config config;
	char *plan_path;
	json_t *plan; /* or NULL */

	char *access_code, *ca_file;
};

/* Exits on a mistake. It writes nothing, but for the settings in force under --check. */
void uplink_options_read(struct uplink_options *options, struct daemon *daemon, int argc,
			 char **argv);
void uplink_options_free(struct uplink_options *options);

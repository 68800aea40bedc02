/* mavlinkd's command line. */
#pragma once

#include "broker/mavlink/codec/signing.h"
#include "broker/mavlink/driver/driver.h"
#include "broker/mavlink/radio/sharing.h"
#include "broker/mavlink/rtk/ntrip.h"
#include "libcommon/daemon/daemon.h"
#include "libcommon/transport/transport.h"

enum { MAV_MAX_PORTS = 32, MAV_MAX_FORWARDS = 16, MAV_SYSIDS = 256 };

struct mavlinkd_options {
	struct transport_options ports[MAV_MAX_PORTS];
	size_t port_count;
	const char *names[MAV_SYSIDS]; /* NULL for a vehicle that has none */
	enum mav_authority authority;

	struct address forwards[MAV_MAX_FORWARDS];
	size_t forward_count;
	enum sharing_level sharing;

	struct ntrip_caster caster; /* without a host if there is none */
	bool tells_position;
	struct transport_options base_receiver;

	bool signs;
	struct mav_key key;
	int64_t sysid, radio_baud, log_budget_mib;
	double pilot_wait_s;
};

/* Exits on a mistake. */
void mavlinkd_parse(struct mavlinkd_options *options, struct daemon *daemon, int argc, char **argv);

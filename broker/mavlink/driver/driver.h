/* One vehicle's driver on the link core. It knows no socket and no clock. */
#pragma once

#include "broker/mavlink/out.h"
#include "libcommon/link/link.h"

enum mav_authority {
	MAV_AUTHORITY_OBSERVE,
	MAV_AUTHORITY_GUIDED,
	MAV_AUTHORITY_MODES,
	MAV_AUTHORITY_ARM,
};
extern const char *const mav_authority_names[];

struct mav_driver {
	struct link *link;
	const struct mav_out *out;
	enum mav_authority authority;
};

/* Called before the link is initialised. It borrows `link` and `out`. */
struct link_driver mav_driver_init(struct mav_driver *driver, struct link *link,
				   const struct mav_out *out, enum mav_authority authority);
void mav_driver_close(struct mav_driver *driver);

/* Each message of the vehicle's autopilot, from its first heartbeat on, except those that are
 * addressed to another station. */
void mav_driver_receive(struct mav_driver *driver, const struct mav_message *message,
			int64_t now_ms);

/* The autopilot has rebooted, or another vehicle may have taken its place. */
void mav_driver_restart(struct mav_driver *driver, int64_t now_ms);

/* Called after messages have come, and at the time that it returns. */
int64_t mav_driver_step(struct mav_driver *driver, int64_t now_ms);

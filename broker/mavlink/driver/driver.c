#include "broker/mavlink/driver/driver.h"

#include "libcommon/base/clock.h"

#include <math.h>

const char *const mav_authority_names[] = { "observe", "guided", "modes", "arm", NULL };

static bool can(UNUSED void *context, UNUSED enum command_kind kind, struct error *reason)
{
	return FAIL(reason, "this link only observes");
}

static enum link_way begin(void *context, const struct command *command, UNUSED int64_t now_ms,
			   struct error *reason)
{
	can(context, command->kind, reason);
	return LINK_REFUSED;
}

static void forget(void *context)
{
	mav_withdraw(((struct mav_driver *)context)->out);
}

struct link_driver mav_driver_init(struct mav_driver *driver, struct link *link,
				   const struct mav_out *out, enum mav_authority authority)
{
	*driver = (struct mav_driver){ link, out, authority };
	return (struct link_driver){ can, begin, forget, .context = driver };
}

void mav_driver_close(UNUSED struct mav_driver *driver)
{
}

static void read_heartbeat(struct link *link, const struct mav_heartbeat *beat, int64_t now_ms)
{
	link->status.armed = truth_of(beat->base_mode & MAV_MODE_FLAG_SAFETY_ARMED);
	TEXT_SET(link->status.model, "%s",
		 beat->autopilot == MAV_AUTOPILOT_PX4		  ? "PX4"
		 : beat->autopilot == MAV_AUTOPILOT_ARDUPILOTMEGA ? "ArduPilot"
								  : "MAVLink");
	link_state_reported(link, now_ms);
}

static void read_position(struct telemetry *telemetry, const struct mav_global_position_int *at,
			  int64_t now_ms)
{
	telemetry->position.at_ms = telemetry->height.at_ms = telemetry->motion.at_ms = now_ms;
	telemetry->position.point = (struct geo_point){ at->lat / 1e7, at->lon / 1e7 };
	telemetry->position.altitude = at->alt / 1e3;
	telemetry->height.above_home = at->relative_alt / 1e3;
	telemetry->height.climb = -at->vz / 1e2;
	telemetry->motion.speed = hypot(at->vx, at->vy) / 1e2;
}

void mav_driver_receive(struct mav_driver *driver, const struct mav_message *message,
			int64_t now_ms)
{
	if (message->id == MAV_HEARTBEAT)
		read_heartbeat(driver->link, &message->heartbeat, now_ms);
	else if (message->id == MAV_GLOBAL_POSITION_INT)
		read_position(&driver->link->telemetry, &message->global_position_int, now_ms);
}

void mav_driver_restart(UNUSED struct mav_driver *driver, UNUSED int64_t now_ms)
{
}

int64_t mav_driver_step(UNUSED struct mav_driver *driver, UNUSED int64_t now_ms)
{
	return NEVER;
}

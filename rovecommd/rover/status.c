/* Fills in the vehicle status that the link publishes for a rover. */
#include "rovecommd/rover/rover.h"

#include <math.h>
#include <string.h>

static void list_warnings(struct rover *rover, int64_t now_ms)
{
	const struct readings *readings = &rover->readings;
	const struct entry *const *has = rover->options.packet_map->entry;
	struct vehicle_status *status = &rover->link->status;
	int64_t stopping_ms = rover->autonomy.stopping_since_ms;
	const struct {
		bool applies;
		const char *word;
	} warnings[] = {
		{ rover->killed, "killed" },
		{ readings->motors_on == TRUTH_NO, "motors_off" },
		{ stopping_ms && now_ms - stopping_ms > AGE_STALE_MS, "stop_not_shown" },
		{ !readings_have_position(readings, now_ms), "no_position" },
		{ has[PACKET_POSITION] && !reported_within(readings->nav_ms, now_ms, AGE_STALE_MS),
		  "nav_silent" },
		{ has[PACKET_BUS_STATUS] &&
			  !reported_within(readings->power_ms, now_ms, AGE_STALE_MS),
		  "pms_silent" },
		{ readings->core_ms && !reported_within(readings->core_ms, now_ms, AGE_STALE_MS),
		  "core_silent" },
		{ has[PACKET_STATE] && !readings->state_ms, "autonomy_silent" },
	};
	char *at = memset(status->warnings, 0, sizeof(status->warnings));

	for (size_t i = 0; i < ARRAY_LEN(warnings); i++)
		if (warnings[i].applies)
			at = stpcpy(stpcpy(at, at == status->warnings ? "" : " "),
				    warnings[i].word);
}

static enum vehicle_mode mode_of(const struct rover *rover, int64_t now_ms)
{
	if (stream_drives(&rover->stream))
		return MODE_MANUAL;
	if (rover->goal == GOAL_AT_HOME && !rover->halted)
		return MODE_RETURN;
	if (rover->goal == GOAL_AT_REST)
		return MODE_LAND;
	if (rover->autonomy.phase != AUTONOMY_FREE)
		return rover->readings.state_ms ? MODE_HOLD : MODE_UNKNOWN;
	if (readings_autonomy_is_busy(&rover->readings))
		return MODE_MISSION;
	return readings_show_motion(&rover->readings, now_ms) ? MODE_MANUAL : MODE_HOLD;
}

/* "Disarmed" tells users that the rover is not moving, so it is reported only once the rover has
 * shown that. */
static enum truth armed_of(const struct rover *rover, int64_t now_ms)
{
	const struct readings *readings = &rover->readings;

	if (readings_show_motion(readings, now_ms) || stream_drives(&rover->stream) ||
	    (*rover->link->status.failsafe && rover->armed))
		return TRUTH_YES;
	if (readings->motors_on == TRUTH_NO)
		return TRUTH_NO;
	if (rover->armed || readings_autonomy_is_busy(readings))
		return TRUTH_YES;
	if (rover->killed ||
	    (rover->options.packet_map->entry[PACKET_STATE] && !readings->state_ms))
		return TRUTH_UNKNOWN;
	return TRUTH_NO;
}

static void introduce(struct link *link, const struct packet_map *packet_map)
{
	struct vehicle_status *status = &link->status;

	link->handling =
		(struct link_handling){ .reach = AUTONOMY_REACH_M, .detour = AUTONOMY_DETOUR_M };
	status->kind = KIND_ROVER;
	status->hovers = true;
	status->features[FEATURE_ROVECOMM] = true;
	status->features[FEATURE_DRIVE] = packet_map->entry[PACKET_DRIVE] != NULL;
	TEXT_SET(status->model, "RoveComm %d", ROVE_VERSION);
}

void rover_update_status(struct rover *rover, int64_t now_ms)
{
	struct link *link = rover->link;
	struct vehicle_status *status = &link->status;
	const struct readings *readings = &rover->readings;

	if (status->kind != KIND_ROVER)
		introduce(link, rover->options.packet_map);
	if (!readings->heard_ms)
		return;

	const char *state = readings->state_ms ? packet_map_state_label(rover->options.packet_map,
									readings->state)
					       : NULL;

	status->armed = armed_of(rover, now_ms);
	status->landed = status->armed == TRUTH_UNKNOWN ? TRUTH_UNKNOWN
							: truth_of(status->armed == TRUTH_NO);
	status->can_arm = truth_of(!rover->killed && readings->motors_on != TRUTH_NO);
	status->mode = mode_of(rover, now_ms);
	TEXT_SET(status->mode_name, "%s", stream_drives(&rover->stream) ? "Teleop" : state ?: "");
	list_warnings(rover, now_ms);
	link_state_reported(link, readings->heard_ms);
}

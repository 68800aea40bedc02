/* The rover's part of the status. */
#include "rovecommd/rover/rover.h"

#include <math.h>
#include <string.h>

static void list_warnings(struct rover *rover, int64_t now_ms)
{
	const struct sense *sense = &rover->sense;
	const struct entry *const *has = rover->options.parts->entry;
	struct vehicle_status *status = &rover->link->status;
	int64_t stopping_ms = rover->pilot.stopping_since_ms;
	const struct {
		bool applies;
		const char *word;
	} warnings[] = {
		{ rover->killed, "killed" },
		{ sense->motors_on == TRUTH_NO, "motors_off" },
		{ stopping_ms && now_ms - stopping_ms > AGE_STALE_MS, "stop_not_shown" },
		{ !sense_is_located(sense, now_ms), "no_position" },
		{ has[PART_POSITION] && !reported_within(sense->nav_ms, now_ms, AGE_STALE_MS),
		  "nav_silent" },
		{ has[PART_BUS_STATUS] && !reported_within(sense->power_ms, now_ms, AGE_STALE_MS),
		  "pms_silent" },
		{ sense->core_ms && !reported_within(sense->core_ms, now_ms, AGE_STALE_MS),
		  "core_silent" },
		{ has[PART_STATE] && !sense->state_ms, "autonomy_silent" },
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
	if (rover->pilot.phase != PILOT_FREE)
		return rover->sense.state_ms ? MODE_HOLD : MODE_UNKNOWN;
	if (sense_is_busy(&rover->sense))
		return MODE_MISSION;
	return sense_is_moving(&rover->sense, now_ms) ? MODE_MANUAL : MODE_HOLD;
}

/* Disarmed promises that it stands, so that is said only when the rover has shown it. */
static enum truth armed_of(const struct rover *rover, int64_t now_ms)
{
	const struct sense *sense = &rover->sense;

	if (sense_is_moving(sense, now_ms) || stream_drives(&rover->stream) ||
	    (*rover->link->status.failsafe && rover->armed))
		return TRUTH_YES;
	if (sense->motors_on == TRUTH_NO)
		return TRUTH_NO;
	if (rover->armed || sense_is_busy(sense))
		return TRUTH_YES;
	if (rover->killed || (rover->options.parts->entry[PART_STATE] && !sense->state_ms))
		return TRUTH_UNKNOWN;
	return TRUTH_NO;
}

static void introduce(struct link *link, const struct parts *parts)
{
	struct vehicle_status *status = &link->status;

	link->handling = (struct link_handling){ .reach = PILOT_REACH_M, .detour = PILOT_DETOUR_M };
	status->kind = KIND_ROVER;
	status->hovers = true;
	status->features[FEATURE_ROVECOMM] = true;
	status->features[FEATURE_DRIVE] = parts->entry[PART_DRIVE] != NULL;
	TEXT_SET(status->model, "RoveComm %d", ROVE_VERSION);
}

void rover_show(struct rover *rover, int64_t now_ms)
{
	struct link *link = rover->link;
	struct vehicle_status *status = &link->status;
	const struct sense *sense = &rover->sense;

	if (status->kind != KIND_ROVER)
		introduce(link, rover->options.parts);
	if (!sense->heard_ms)
		return;

	const char *state =
		sense->state_ms ? parts_state_label(rover->options.parts, sense->state) : NULL;

	status->armed = armed_of(rover, now_ms);
	status->landed = status->armed == TRUTH_UNKNOWN ? TRUTH_UNKNOWN
							: truth_of(status->armed == TRUTH_NO);
	status->can_arm = truth_of(!rover->killed && sense->motors_on != TRUTH_NO);
	status->mode = mode_of(rover, now_ms);
	TEXT_SET(status->mode_name, "%s", stream_drives(&rover->stream) ? "Teleop" : state ?: "");
	list_warnings(rover, now_ms);
	link_state_reported(link, sense->heard_ms);
}

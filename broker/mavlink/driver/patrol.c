/* Puts a patrol on the vehicle, starts it or has the pilot start it, and goes on after a hold. */
#include "broker/mavlink/driver/internal.h"

#include <math.h>

enum {
	MAX_ITEMS = 500, /* more would not pass a slow radio before its sender gives up */
	MIN_ITEMS = 8,
	INDEX_LIMIT_MS = 15000,
	START_LIMIT_MS = 20000,
	RESTART_WATCH_MS = 6000,
};

static void enter(struct mav_driver *driver, enum mav_patrol_stage stage)
{
	driver->patrol.stage = stage;
	driver->patrol.stage_ms = driver->now_ms;
	driver->patrol.transfer = 0;
	driver->request = (struct mav_request){ 0 };
}

static const char *mission_mode_name(const struct mav_driver *driver)
{
	return mav_mode_of(profile_of(driver), profile_of(driver)->mission).name;
}

static bool flies_mission(const struct mav_driver *driver)
{
	return is_armed(driver) && is_in_mode(driver, profile_of(driver)->mission);
}

void mav_patrol_forget(struct mav_driver *driver)
{
	struct mav_patrol *patrol = &driver->patrol;

	if (patrol->transfer == driver->transfer.number &&
	    driver->transfer.state == MAV_TRANSFER_BUSY)
		mav_transfer_cancel(&driver->transfer, "its patrol has ended");
	mav_items_clear(&patrol->route.list);
	mav_items_clear(&patrol->landing);
	*patrol = (struct mav_patrol){ 0 };
}

void mav_patrol_begin(struct mav_driver *driver)
{
	driver->patrol.next = driver->command.start;
	driver->patrol.max_items = MAX_ITEMS;
	enter(driver,
	      driver->command.kind == COMMAND_ADOPT ? MAV_PATROL_ADOPTING : MAV_PATROL_LEAVING);
}

/* Transfers */

/* One that a gap in contact has cut short is begun again. */
static bool transfer_is_done(struct mav_driver *driver, const char *failure)
{
	const struct mav_transfer *transfer = &driver->transfer;
	struct mav_patrol *patrol = &driver->patrol;

	if (transfer->number != patrol->transfer)
		mav_fail(driver, "%s: another transfer took its place", failure);
	else if (transfer->state != MAV_TRANSFER_FAILED)
		return transfer->state == MAV_TRANSFER_DONE;
	else if (driver->reports.contact_ms > patrol->stage_ms)
		enter(driver, patrol->stage);
	else
		mav_fail(driver, "%s: %s", failure, transfer->error.text);
	return false;
}

static bool download(struct mav_driver *driver)
{
	if (!driver->patrol.transfer) {
		mav_transfer_download(&driver->transfer, MAV_MISSION_TYPE_MISSION, driver->now_ms);
		driver->patrol.transfer = driver->transfer.number;
	}
	return transfer_is_done(driver, "its mission could not be read");
}

static void leave_mission(struct mav_driver *driver)
{
	bool keeps_landing =
		profile_of(driver)->kind == KIND_PLANE && !driver->patrol.knows_landing;

	if (!flies_mission(driver) || mav_select_mode(driver, profile_of(driver)->stay))
		enter(driver, keeps_landing ? MAV_PATROL_READING : MAV_PATROL_UPLOADING);
}

/* jobd has checked the route, but does not know the pattern, which may be older than the fence. */
static bool lands_within_fence(const struct mav_driver *driver, struct error *why)
{
	const struct link *link = driver->link;
	const struct mav_items *landing = &driver->patrol.landing;
	struct geo_point from =
		command_waypoint(&driver->command, command_visits(&driver->command) - 1).point;

	if (!link->fence || !fence_applies(link->fence, link->telemetry.home.point))
		return true;
	for (size_t i = 0; i < landing->count; i++) {
		const struct mav_mission_item_int *item = &landing->items[i];
		struct geo_point to = { item->x / 1e7, item->y / 1e7 };

		if (item->command > MAV_CMD_NAV_LAST || !(item->x || item->y))
			continue;
		if (!fence_check_leg(link->fence, from, to, why))
			return false;
		from = to;
	}
	return true;
}

static void read_landing(struct mav_driver *driver)
{
	const struct mav_transfer *transfer = &driver->transfer;
	bool is_overwritten = mav_transfer_is_half_written(transfer, MAV_MISSION_TYPE_MISSION);
	struct error why;

	link_task_say(driver->link, "reading its landing pattern");
	if (!is_overwritten && !download(driver))
		return;
	driver->patrol.landing =
		mav_route_landing(is_overwritten ? &transfer->fallback : &transfer->items);
	driver->patrol.knows_landing = true;
	if (lands_within_fence(driver, &why))
		enter(driver, MAV_PATROL_UPLOADING);
	else
		mav_fail(driver, "the way through its landing pattern %s", why.text);
}

static void send_part(struct mav_driver *driver)
{
	struct mav_patrol *patrol = &driver->patrol;
	const struct telemetry *telemetry = &driver->link->telemetry;
	const struct mav_route_plan plan = {
		profile_of(driver),
		&driver->command,
		&patrol->landing,
		.first = patrol->next,
		.max_visits = command_visits(&driver->command),
		.max_items = patrol->max_items,
		.takes_off = is_grounded(driver),
		.place = telemetry->position.point,
		.height = is_grounded(driver)
				  ? profile_of(driver)->takeoff_height
				  : fmax(telemetry->height.above_home, ORDER_MIN_HEIGHT_M),
	};

	mav_items_clear(&patrol->route.list);
	patrol->route = mav_route_build(&plan);

	/* Between two parts it waits for the link. */
	if (!patrol->route.is_last_part &&
	    (driver->authority < MAV_AUTHORITY_MODES || driver->station_failsafe != TRUTH_YES)) {
		mav_fail(driver,
			 "the route does not fit in one mission, and flying it in parts needs "
			 "--authority modes and a ground station failsafe");
		return;
	}
	mav_transfer_upload(&driver->transfer, MAV_MISSION_TYPE_MISSION, patrol->route.list.items,
			    patrol->route.list.count, driver->now_ms);
	patrol->transfer = driver->transfer.number;

	/* A plane that is left without its landing pattern cannot be landed. */
	if (patrol->landing.count)
		driver->transfer.fallback = mav_route_way_down(&plan);
}

static void upload(struct mav_driver *driver)
{
	const struct mav_transfer *transfer = &driver->transfer;
	struct mav_patrol *patrol = &driver->patrol;

	link_task_say(driver->link, "uploading its route");
	if (flies_mission(driver)) {
		link_taken_over(driver->link,
				"the pilot started the mission before it was uploaded");
	} else if (!patrol->transfer) {
		send_part(driver);
	} else if (transfer->state == MAV_TRANSFER_FAILED && transfer->lacks_room &&
		   patrol->route.list.count > MIN_ITEMS + patrol->landing.count) {
		patrol->max_items = patrol->route.list.count * 2 / 3;
		enter(driver, MAV_PATROL_UPLOADING);
	} else if (transfer_is_done(driver, "the vehicle did not take the route")) {
		patrol->seq = patrol->reached = patrol->route.start;
		patrol->was_active = false;
		enter(driver, MAV_PATROL_INDEXING);
	}
}

/* Starting */

static bool set_index(struct mav_driver *driver)
{
	const struct mav_reports *reports = &driver->reports;
	const struct mav_patrol *patrol = &driver->patrol;
	struct mav_message message = { .id = MAV_MISSION_SET_CURRENT, .payload = { 0 } };

	message.mission_set_current.seq = (uint16_t)patrol->seq;
	if (driver->request.message.id == MAV_MISSION_SET_CURRENT &&
	    reports->mission_ms > driver->request.first_ms + driver->out->round_trip_ms &&
	    reports->mission.seq >= patrol->seq &&
	    reports->mission.seq <= mav_route_next_move(&patrol->route, patrol->seq))
		return true;
	mav_request_send(&driver->request, driver->out, &message, MAV_PRIORITY_COMMAND,
			 driver->now_ms);
	return false;
}

/* Both firmwares would go on from the index at which they left the mission before. */
static void go_to_first_item(struct mav_driver *driver)
{
	link_task_say(driver->link, "selecting the first point");
	driver->patrol.stored = driver->reports.mission;
	if (set_index(driver))
		enter(driver, MAV_PATROL_STARTING);
	else if (driver->now_ms - driver->patrol.stage_ms > INDEX_LIMIT_MS &&
		 driver->now_ms - driver->reports.contact_ms > INDEX_LIMIT_MS)
		mav_fail(driver, "the autopilot would not go to the route's first item%s%s",
			 driver->reports.complaint_ms >= driver->begun_ms ? ": " : "",
			 driver->reports.complaint_ms >= driver->begun_ms
				 ? driver->reports.complaint
				 : "");
}

static void begin_tracking(struct mav_driver *driver)
{
	enter(driver, MAV_PATROL_FLYING);
	driver->patrol.is_paced = !driver->patrol.is_led || profile_of(driver)->is_px4;
	driver->control.is_ours = driver->is_shown = true;
	driver->control.is_pilots = false;
}

static bool is_left_to_pilot(struct mav_driver *driver)
{
	bool selects_modes = driver->authority >= MAV_AUTHORITY_MODES;
	struct error reason;

	if (!is_armed(driver) && driver->authority < MAV_AUTHORITY_ARM && selects_modes)
		mav_await_pilot(driver, "arm: stand clear, it then sets off");
	else if (!selects_modes || !mav_is_free(driver, &reason))
		mav_await_pilot(driver, "%sselect %s", is_armed(driver) ? "" : "arm and ",
				mission_mode_name(driver));
	else
		return false;
	return true;
}

/* The command that starts a mission also arms PX4, so it is used only where a mode is not enough.
 */
static void start(struct mav_driver *driver)
{
	const struct mav_message message = mav_long_command(MAV_CMD_MISSION_START, 0, 0, 0);
	const struct mav_profile *profile = profile_of(driver);

	if (flies_mission(driver)) {
		begin_tracking(driver);
		return;
	}
	if (is_left_to_pilot(driver)) {
		driver->patrol.is_led = false;
		return;
	}
	link_task_proceed(driver->link, driver->now_ms);
	driver->patrol.is_led = true;
	if (!mav_arm(driver))
		return;
	link_task_say(driver->link, "starting its route");
	if (profile->starts_by_command && is_grounded(driver)) {
		mav_expect_mode(driver, profile->mission);
		mav_command(driver, &message, "to start the mission");
	} else {
		mav_select_mode(driver, profile->mission);
	}
}

static void adopt(struct mav_driver *driver)
{
	const struct mav_reports *reports = &driver->reports;
	struct mav_patrol *patrol = &driver->patrol;

	link_task_say(driver->link, "looking for the patrol on the vehicle");
	if (!reports->is_flown ||
	    !reported_within(reports->mission_ms, driver->now_ms, AGE_FRESH_MS) ||
	    !download(driver))
		return;
	if (!mav_route_recognise(profile_of(driver), &driver->command, &driver->transfer.items,
				 &patrol->route)) {
		link_task_end(driver->link, OUTCOME_FAILED,
			      "the vehicle no longer holds the patrol");
		return;
	}

	bool has_finished = reports->mission.mission_state == MAV_MISSION_STATE_COMPLETE;

	patrol->seq = patrol->reached = has_finished ? patrol->route.end : reports->mission.seq;
	patrol->seq_uptime_ms = reports->uptime_ms;
	patrol->stored = reports->mission;
	if (flies_mission(driver) || (is_armed(driver) && patrol->seq >= patrol->route.end &&
				      is_in_mode(driver, profile_of(driver)->returning))) {
		begin_tracking(driver);
		patrol->is_led = driver->authority >= MAV_AUTHORITY_MODES;
		patrol->knows_landing = true;
		patrol->landing = mav_route_landing(&driver->transfer.items);
	} else {
		link_task_end(driver->link, OUTCOME_FAILED,
			      "the vehicle has left the patrol: it is %s%s",
			      is_armed(driver) ? "in " : "disarmed",
			      is_armed(driver) ? driver->link->status.mode_name : "");
	}
}

/* Flying */

static bool is_homing(const struct mav_patrol *patrol)
{
	return patrol->route.is_last_part && patrol->seq >= patrol->route.end;
}

void mav_patrol_resume(struct mav_driver *driver)
{
	if (driver->patrol.stage == MAV_PATROL_FLYING)
		enter(driver, MAV_PATROL_RESUMING);
}

static void resume(struct mav_driver *driver)
{
	const struct mav_profile *profile = profile_of(driver);
	bool returns = is_homing(&driver->patrol) && !driver->patrol.landing.count;

	if (!is_armed(driver) || flies_mission(driver) ||
	    (is_homing(&driver->patrol) && !driver->control.is_ours) ||
	    mav_select_mode(driver, returns ? profile->returning : profile->mission))
		begin_tracking(driver);
}

/* ArduPilot forgets the speed with each change of mode, and with MIS_RESTART the item too. */
static void restore(struct mav_driver *driver, int visit)
{
	const struct mav_reports *reports = &driver->reports;
	struct mav_patrol *patrol = &driver->patrol;
	double speed = command_waypoint(&driver->command, visit).speed;
	const struct mav_message message = mav_speed_command(driver, speed);

	if (!patrol->is_led || driver->now_ms - patrol->stage_ms > RESTART_WATCH_MS)
		return;
	if (reports->mission_ms > patrol->stage_ms && reports->mission.seq < patrol->seq)
		set_index(driver);
	else if (!patrol->is_paced && speed > 0)
		patrol->is_paced = mav_try_command(driver, &message);
}

static void go_to_next_part(struct mav_driver *driver)
{
	struct mav_patrol *patrol = &driver->patrol;

	if (patrol->seq > patrol->route.end || !flies_mission(driver) || !patrol->is_led) {
		link_task_end(driver->link, OUTCOME_FAILED,
			      "it turned for home before it could be given the rest of its route");
		return;
	}
	patrol->next = patrol->route.first + patrol->route.visits;
	enter(driver, MAV_PATROL_LEAVING);
}

static void fly(struct mav_driver *driver)
{
	struct mav_patrol *patrol = &driver->patrol;
	struct link *link = driver->link;
	int visit = mav_route_visit(&patrol->route, patrol->seq);
	char name[64];

	link_task_run(link, visit);
	if (is_homing(patrol)) {
		mav_follow_home(driver);
		return;
	}
	course_name_item(&driver->command, visit, name, sizeof(name));
	if (!is_armed(driver)) {
		/* The report that it has finished may come after the heartbeat. */
		if (driver->reports.mission_ms >= driver->reports.heartbeat_ms &&
		    !mav_blame_unheard_failsafe(driver))
			mav_fail(driver, "disarmed on the way to %s", name);
	} else if (patrol->seq >= patrol->route.end) {
		go_to_next_part(driver);
	} else if (!is_grounded(driver)) {
		link_task_say(link, "%s to %s", is_rover(driver) ? "driving" : "flying", name);
		restore(driver, visit);
	} else if (patrol->is_led && link->status.hovers &&
		   driver->now_ms - patrol->stage_ms > START_LIMIT_MS) {
		mav_fail(driver, "it did not leave the ground");
	} else {
		link_task_say(link, "taking off for %s", name);
	}
}

void mav_patrol_step(struct mav_driver *driver)
{
	static void (*const steps[])(struct mav_driver *) = {
		[MAV_PATROL_LEAVING] = leave_mission, [MAV_PATROL_READING] = read_landing,
		[MAV_PATROL_UPLOADING] = upload,      [MAV_PATROL_INDEXING] = go_to_first_item,
		[MAV_PATROL_STARTING] = start,	      [MAV_PATROL_ADOPTING] = adopt,
		[MAV_PATROL_RESUMING] = resume,	      [MAV_PATROL_FLYING] = fly,
	};

	if (driver->patrol.stage != MAV_PATROL_NONE)
		steps[driver->patrol.stage](driver);
}

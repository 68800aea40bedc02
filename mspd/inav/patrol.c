#include "mspd/inav/patrol.h"

enum {
	STALL_MS = 15000,
	CHECK_PERIOD_MS = 5000, /* while waiting */
	LOOP_PERIOD_MS = 500,
};

/* Starting */

bool patrol_is_possible(const struct aircraft *aircraft, struct error *reason)
{
	const struct vehicle_status *status = &aircraft->link->status;

	if (!aircraft->status_ms || !aircraft->nav_ms)
		return FAIL(reason, "its state is still being read");
	if (status->kind == KIND_ROVER)
		return FAIL(reason, "mspd patrols only with aircraft");
	if (aircraft->link->telemetry.gps.fix != 3)
		return FAIL(reason, "it has no 3D GPS fix");
	if (msp_box_index(&aircraft->identity.boxes, MSP_BOX_NAV_WP) < 0)
		return FAIL(reason, "it has no NAV WP mode");
	return transfer_is_allowed(aircraft, reason);
}

/* Uploading such a mission would keep the aircraft from arming for any other flight too. */
static bool allows_arming(const struct aircraft *aircraft, const struct command *command,
			  struct error *reason)
{
	int limit = aircraft->identity.safe_distance_m;
	double distance = geo_distance(aircraft->link->telemetry.position.point,
				       command_waypoint(command, command->start).point);

	return aircraft_is_armed(aircraft) || !limit || distance <= limit ||
	       FAIL(reason,
		    "iNAV would refuse to arm: point %d is %.0f m away, "
		    "beyond its nav_wp_max_safe_distance of %d m",
		    command->start + 1, distance, limit);
}

bool patrol_can_begin(const struct aircraft *aircraft, const struct command *command,
		      struct error *reason)
{
	struct msp_mission mission;

	return command->kind == COMMAND_ADOPT ||
	       (mission_for_patrol(command, &aircraft->identity, &mission, reason) &&
		allows_arming(aircraft, command, reason));
}

void patrol_begin(struct patrol *patrol, struct aircraft *aircraft, const struct command *command,
		  int64_t now_ms)
{
	struct error ignored;

	*patrol = (struct patrol){
		.aircraft = aircraft,
		.command = *command,
		.idle_number = aircraft->nav.number,
	};
	if (command->kind == COMMAND_PATROL &&
	    mission_for_patrol(command, &aircraft->identity, &patrol->mission, &ignored))
		patrol->transfer = transfer_upload(&patrol->mission, now_ms);
}

void patrol_forget(struct patrol *patrol)
{
	patrol->aircraft = NULL;
}

/* What the reports mean */

static struct link *link_of(const struct patrol *patrol)
{
	return patrol->aircraft->link;
}

static int visits(const struct patrol *patrol)
{
	return command_visits(&patrol->command);
}

/* Whether it is flying the RTH item that ends the mission. An RTH ordered before that shows the
 * number of the item that it interrupted. A plane's automatic landing passes through several
 * navigation modes. */
static bool is_on_own_return(const struct patrol *patrol)
{
	const struct msp_nav_status *nav = &patrol->aircraft->nav;

	return nav->number == patrol->mission.count && nav->mode != MSP_NAV_MODE_EMERGENCY &&
	       (nav->mode == MSP_NAV_MODE_RTH || aircraft_is_landing(patrol->aircraft));
}

/* Whether the mission is being flown, and has not started again since it was at `item`. */
static bool is_on_route(const struct patrol *patrol, int item)
{
	const struct msp_nav_status *nav = &patrol->aircraft->nav;

	return nav->mode == MSP_NAV_MODE_MISSION && nav->number <= patrol->mission.count &&
	       (patrol->command.start + nav->number > item ||
		(mission_patrol_jump(&patrol->mission) && item < visits(patrol)));
}

void patrol_say_progress(struct link *link, const struct command *route)
{
	const struct task *task = &link->status.task;
	char name[64];

	course_name_item(route, task->item, name, sizeof(name));
	if (task->item >= task->items - 1)
		link_task_say(link, link->landing.began ? "landing" : "returning home");
	else
		link_task_say(link, "flying to %s", name);
}

static void report_progress(struct patrol *patrol, int item)
{
	struct link *link = link_of(patrol);

	link_task_run(link, item);
	patrol_say_progress(link, &patrol->command);
}

/* Preparing */

static void judge_upload(struct patrol *patrol, int64_t now_ms)
{
	const struct transfer *transfer = &patrol->transfer;
	const struct msp_nav_status *nav = &patrol->aircraft->nav;
	struct link *link = link_of(patrol);
	bool writing = transfer->stage == TRANSFER_WRITING;
	const char *doing = writing ? "uploading" : "reading back";
	int point = transfer->index + 1;
	int count = patrol->mission.count;

	/* Once the last item is on its way, a pilot may well start what we are still reading. */
	bool incomplete = writing && point < count;

	if (incomplete)
		patrol->idle_number = nav->number;
	if (incomplete && (nav->mode == MSP_NAV_MODE_MISSION || nav->mode == MSP_NAV_MODE_RTH))
		link_task_end(link, OUTCOME_FAILED,
			      "not uploaded: at point %d the pilot selected NAV WP or NAV RTH",
			      point);
	else if (transfer->stage == TRANSFER_DIFFERS)
		link_task_end(link, OUTCOME_FAILED, "the aircraft did not take the mission: %s",
			      transfer->difference.text);
	else if (transfer->stage == TRANSFER_VERIFIED)
		link_task_wait(link, now_ms);
	else if (now_ms - transfer->progress_ms >= STALL_MS)
		link_task_end(link, OUTCOME_FAILED, "no answer while %s point %d of %d", doing,
			      point, count);
	else
		link_task_say(link, "%s point %d of %d", doing, point, count);
}

static void judge_adoption(struct patrol *patrol, int64_t now_ms)
{
	const struct aircraft *aircraft = patrol->aircraft;
	struct link *link = link_of(patrol);
	struct error error;

	link_task_say(link, "looking for the patrol on the aircraft");
	if (!reported_within(aircraft->status_ms, now_ms, AGE_FRESH_MS) ||
	    !reported_within(aircraft->nav_ms, now_ms, AGE_FRESH_MS))
		return;
	if (patrol->transfer.stage == TRANSFER_IDLE) {
		if (!mission_for_patrol(&patrol->command, &aircraft->identity, &patrol->mission,
					&error)) {
			link_task_end(link, OUTCOME_FAILED, "%s", error.text);
			return;
		}
		patrol->transfer = transfer_check(&patrol->mission, now_ms);
	}
	if (patrol->transfer.stage == TRANSFER_DIFFERS)
		link_task_end(link, OUTCOME_FAILED, "the aircraft no longer holds the patrol: %s",
			      patrol->transfer.difference.text);
	else if (!aircraft_is_armed(aircraft) ||
		 !(is_on_route(patrol, patrol->command.item) || is_on_own_return(patrol)))
		link_task_end(link, OUTCOME_FAILED, "the aircraft is no longer flying the patrol");
	else if (patrol->transfer.stage == TRANSFER_VERIFIED) {
		patrol->nav_ms = aircraft->nav_ms;
		report_progress(patrol, patrol->command.item);
	}
}

/* Waiting */

static void judge_waiting(struct patrol *patrol, int64_t now_ms)
{
	const struct aircraft *aircraft = patrol->aircraft;
	const struct msp_nav_status *nav = &aircraft->nav;
	struct link *link = link_of(patrol);
	bool armed = aircraft_is_armed(aircraft);

	/* It may have been flown and left again between two reports. */
	bool began =
		nav->mode == MSP_NAV_MODE_MISSION || (patrol->idle_number == 1 && nav->number > 1);

	if (!began)
		patrol->idle_number = nav->number;
	if (!armed || !began) {
		patrol->needs_check = !transfer_is_busy(&patrol->transfer) &&
				      now_ms - patrol->transfer.progress_ms >= CHECK_PERIOD_MS;
		bool powers_up = !link->status.hovers && aircraft_is_grounded(aircraft);

		link_task_say(link, "waiting for the pilot to %sselect NAV WP%s",
			      armed ? "" : "arm and ",
			      powers_up ? "; on the ground that powers the plane up" : "");
	} else if (patrol->idle_number == 1 || nav->number < patrol->idle_number) {
		patrol->needs_check = true;
		patrol->nav_ms = aircraft->nav_ms;
		report_progress(patrol, 0);
	} else {
		link_task_end(
			link, OUTCOME_FAILED,
			"iNAV began at point %d, not at the first, and flies on: use the radio",
			nav->number);
	}
}

/* Flying */

static void judge_disarmed(struct patrol *patrol)
{
	struct link *link = link_of(patrol);

	if (!patrol->homing) {
		link_task_end(link, OUTCOME_FAILED, "found disarmed; last seen %s",
			      link->status.task.text);
		return;
	}
	if (link_task_has_landed(link) && patrol->transfer.stage == TRANSFER_VERIFIED &&
	    !patrol->needs_check)
		link_task_end_at_rest(link, "landed and disarmed");
}

/* The aircraft has left the mission. A failsafe, a disarming and a reboot all begin that way, so
 * this waits for a status that tells them apart. */
static void judge_left_mode(struct patrol *patrol)
{
	const struct aircraft *aircraft = patrol->aircraft;
	struct link *link = link_of(patrol);

	if (!patrol->left_mode_ms)
		patrol->left_mode_ms = aircraft->nav_ms;
	if (aircraft->nav_ms < patrol->left_mode_ms + AIRCRAFT_CONFIRM_MS ||
	    aircraft->status_ms < patrol->left_mode_ms + AIRCRAFT_CONFIRM_MS)
		return;
	if (aircraft->nav.mode == MSP_NAV_MODE_MISSION)
		link_task_end(link, OUTCOME_PILOT, "the pilot started the mission again");
	else
		link_task_end(link, OUTCOME_PILOT, "the pilot switched to %s while %s",
			      link->status.mode_name, link->status.task.text);
}

static void judge_flight(struct patrol *patrol)
{
	const struct aircraft *aircraft = patrol->aircraft;
	struct link *link = link_of(patrol);
	bool own_return = is_on_own_return(patrol);

	if (aircraft->nav_ms - patrol->nav_ms > AGE_FRESH_MS)
		patrol->needs_check = true;
	patrol->nav_ms = aircraft->nav_ms;

	if (!aircraft_is_armed(aircraft)) {
		judge_disarmed(patrol);
	} else if (own_return || is_on_route(patrol, link->status.task.item)) {
		patrol->needs_check |= patrol->left_mode_ms != 0;
		patrol->left_mode_ms = 0;
		patrol->homing = own_return;
		if (own_return) {
			report_progress(patrol, visits(patrol));
		} else if (aircraft->nav_ms > patrol->loop_ms) {
			/* An item number older than the JUMP counter may be from the previous
			 * loop. */
			report_progress(patrol,
					patrol->command.start +
						patrol->loop * (int)patrol->command.route.count +
						aircraft->nav.number - 1);
		}
	} else if (!link->landing.touched_down || !link_is_still(aircraft->link)) {
		/* On the ground, a pilot may leave the mode before disarming. */
		judge_left_mode(patrol);
	}
}

static bool is_in(const struct patrol *patrol, enum task_phase phase)
{
	return patrol->aircraft && link_of(patrol)->status.task.phase == phase;
}

void patrol_judge(struct patrol *patrol, int64_t now_ms)
{
	if (is_in(patrol, PHASE_PREPARING) && patrol->command.kind == COMMAND_ADOPT)
		judge_adoption(patrol, now_ms);
	else if (is_in(patrol, PHASE_PREPARING))
		judge_upload(patrol, now_ms);
	if (patrol->aircraft && patrol->transfer.stage == TRANSFER_DIFFERS &&
	    !is_in(patrol, PHASE_PREPARING))
		link_task_end(link_of(patrol), OUTCOME_FAILED,
			      "the mission on the aircraft has changed: %s",
			      patrol->transfer.difference.text);
	if (is_in(patrol, PHASE_WAITING))
		judge_waiting(patrol, now_ms);
	if (is_in(patrol, PHASE_RUNNING))
		judge_flight(patrol);
	if (patrol->aircraft && patrol->needs_check && !transfer_is_busy(&patrol->transfer)) {
		patrol->needs_check = false;
		patrol->transfer = transfer_check(&patrol->mission, now_ms);
	}
}

/* Requests */

static const struct msp_waypoint *running_jump(const struct patrol *patrol)
{
	return is_in(patrol, PHASE_RUNNING) && !patrol->homing
		       ? mission_patrol_jump(&patrol->mission)
		       : NULL;
}

bool patrol_request(const struct patrol *patrol, int64_t now_ms, struct request *out)
{
	const struct msp_waypoint *jump = running_jump(patrol);

	if (patrol->aircraft && transfer_is_busy(&patrol->transfer))
		*out = transfer_request(&patrol->transfer);
	else if (jump && now_ms - patrol->loop_ms >= LOOP_PERIOD_MS)
		*out = request_for_item(jump->number);
	else
		return false;
	return true;
}

void patrol_take_reply(struct patrol *patrol, const struct msp_frame *reply, int64_t now_ms)
{
	const struct msp_waypoint *jump = running_jump(patrol);
	struct msp_waypoint item;

	if (transfer_is_busy(&patrol->transfer)) {
		transfer_take_reply(&patrol->transfer, reply, now_ms);
	} else if (jump) {
		patrol->loop_ms = now_ms;
		if (!msp_waypoint_decode(reply, &item) || !msp_waypoint_equal(&item, jump))
			patrol->needs_check = true;
		else if (item.p3 >= 0 && item.p3 <= item.p2)
			patrol->loop = item.p2 - item.p3;
	}
}

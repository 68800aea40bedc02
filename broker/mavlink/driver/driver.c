#include "broker/mavlink/driver/internal.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <sys/param.h>

enum { STEP_MS = 100, HEARTBEAT_LATE_MS = 1300, HEARTBEAT_ASK_MS = 300 };

/* A plane flies its circle about a tenth wider than it is set. */
#define CIRCLE_SLACK 1.25
#define CIRCLE_MARGIN_M 20.0
#define ORBIT_LAG_S 2.0

static void set_handling(struct mav_driver *driver)
{
	struct link_handling *handling = &driver->link->handling;

	if (!driver->reports.is_flown)
		return;
	*handling = profile_of(driver)->handling;
	if (handling->circles && driver->loiter_radius)
		handling->reach = CIRCLE_SLACK * fabs(driver->loiter_radius) + CIRCLE_MARGIN_M;

	/* An orbit is a moving target, and so ends by itself if the radio dies. */
	if (driver->activity == MAV_GUIDING && driver->command.kind == COMMAND_ORBIT &&
	    !handling->circles)
		handling->lag_s = ORBIT_LAG_S;
	if (driver->activity > MAV_GUIDING && driver->guidance.halt == MAV_FREE)
		handling->detour = INFINITY;
	driver->link->driver.must_be_stopped = is_rover(driver);
}

/* The link's driver */

static bool can(void *context, enum command_kind kind, struct error *reason)
{
	return mav_can(context, kind, reason);
}

static enum mav_activity activity_for(const struct mav_driver *driver,
				      const struct command *command)
{
	switch (command->kind) {
	case COMMAND_ARM:
		return MAV_ARMING;
	case COMMAND_DISARM:
		return MAV_DISARMING;
	case COMMAND_KILL:
		return MAV_KILLING;
	case COMMAND_LAND:
		return MAV_LANDING;
	case COMMAND_RETURN_HOME:
		return driver->authority >= MAV_AUTHORITY_MODES || !is_armed(driver) ? MAV_RETURNING
										     : MAV_GUIDING;
	default:
		if (command->kind == COMMAND_ADOPT ||
		    (command->kind == COMMAND_PATROL && !*command->mode))
			return MAV_PATROLLING;
		return is_grounded(driver) ? MAV_TAKING_OFF : MAV_GUIDING;
	}
}

static enum link_way choose_way(void *context, const struct command *command, struct error *reason)
{
	const struct mav_driver *driver = context;

	if (!mav_can_begin(driver, command, reason) ||
	    (command->kind == COMMAND_KILL && !mav_can(driver, COMMAND_KILL, reason)))
		return LINK_REFUSED;
	return activity_for(driver, command) == MAV_GUIDING ? LINK_BY_TARGETS : LINK_BY_DRIVER;
}

static void begin(void *context, const struct command *command, UNUSED enum link_way way,
		  int64_t now_ms)
{
	struct mav_driver *driver = context;
	enum mav_activity activity = activity_for(driver, command);

	driver->now_ms = now_ms;
	driver->command = *command;
	driver->guidance =
		(struct mav_guidance){ .altitude = NAN, .speed = NAN, .target.height = NAN };
	mav_set_activity(driver, activity);
	if (activity == MAV_TAKING_OFF && isnan(command->height))
		driver->command.height = profile_of(driver)->takeoff_height;
	if (activity == MAV_PATROLLING)
		mav_patrol_begin(driver);
	set_handling(driver);
}

/* Copter takes off without a change of mode, so nothing would show that it set off after all. */
static bool leaves_takeoff_behind(const struct mav_driver *driver)
{
	const struct mav_message *asked = &driver->request.message;

	return driver->link->status.task.outcome == OUTCOME_CANCELLED &&
	       asked->id == MAV_COMMAND_LONG &&
	       asked->command_long.command == MAV_CMD_NAV_TAKEOFF &&
	       profile_of(driver)->takeoff == profile_of(driver)->guided;
}

static void forget(void *context)
{
	struct mav_driver *driver = context;
	bool keeps_stopping = is_rover(driver), may_climb = leaves_takeoff_behind(driver);

	mav_withdraw(driver->out);
	mav_patrol_forget(driver);
	if (!keeps_stopping || driver->activity != MAV_KILLING || driver->request.refusals)
		mav_set_activity(driver, MAV_IDLE);
	if (!keeps_stopping || driver->guidance.halt == MAV_HALTED)
		driver->guidance.halt = MAV_FREE;
	if (may_climb)
		mav_halt(driver);
}

static void go(void *context, const struct link_target *target, int64_t now_ms)
{
	struct mav_driver *driver = context;

	driver->now_ms = now_ms;
	mav_go(driver, target);
}

static void halt(void *context, int64_t now_ms)
{
	struct mav_driver *driver = context;

	driver->now_ms = now_ms;
	mav_halt(driver);
}

static void resume(void *context, int64_t now_ms)
{
	struct mav_driver *driver = context;

	driver->now_ms = now_ms;
	driver->guidance.halt = MAV_FREE;
	driver->progress_ms = now_ms;
	if (driver->activity == MAV_RETURNING && driver->link->status.task.phase == PHASE_PAUSED)
		mav_set_activity(driver, MAV_RETURNING);
	mav_patrol_resume(driver);
}

static void finish(void *context, int64_t now_ms)
{
	struct mav_driver *driver = context;

	driver->now_ms = now_ms;
	mav_set_activity(driver, MAV_RETURNING);
}

/* A mission that the pilot started, or is to start, needs no link. */
static bool suspend(void *context, UNUSED int64_t now_ms)
{
	struct mav_driver *driver = context;

	if (driver->activity == MAV_PATROLLING)
		return driver->patrol.is_led || driver->link->status.task.phase == PHASE_PAUSED;
	return link_has_task(driver->link) && driver->activity >= MAV_TAKING_OFF &&
	       driver->link->status.task.phase != PHASE_WAITING;
}

/* A takeover or a failsafe in the gap is found as at any other time, by the mode. */
static enum truth check_control(void *context, int64_t since_ms, struct error *why)
{
	const struct mav_driver *driver = context;

	error_set(why, "it has not said why it is in %s", driver->link->status.mode_name);
	if (mav_is_in_doubt(driver) ||
	    (driver->activity == MAV_PATROLLING && driver->reports.mission_ms < since_ms))
		return TRUTH_UNKNOWN;
	return truth_of(mav_is_free(driver, why));
}

struct link_driver mav_driver_init(struct mav_driver *driver, struct link *link,
				   const struct mav_out *out, enum mav_authority authority)
{
	*driver = (struct mav_driver){
		link,
		out,
		authority,
		.control = { MAV_NO_MODE, MAV_NO_MODE, MAV_NO_MODE, .failsafe_mode = MAV_NO_MODE },
		.transfer.out = out,
	};
	return (struct link_driver){ .can = can,
				     .choose_way = choose_way,
				     .begin = begin,
				     .forget = forget,
				     .context = driver,
				     .go = go,
				     .halt = halt,
				     .resume = resume,
				     .finish = finish,
				     .suspend = suspend,
				     .check_control = check_control };
}

void mav_driver_close(struct mav_driver *driver)
{
	mav_patrol_forget(driver);
	mav_transfer_close(&driver->transfer);
}

/* The vehicle */

static void judge_heartbeat(struct mav_driver *driver)
{
	bool flies_on = driver->reports.is_flown && driver->authority > MAV_AUTHORITY_OBSERVE &&
			driver->station_failsafe == TRUTH_NO;

	mav_judge_heartbeat(driver);
	mav_reports_list_warnings(&driver->reports, driver->link,
				  flies_on ? "no_ground_station_failsafe" : NULL, driver->now_ms);
	set_handling(driver);
	link_state_reported(driver->link, driver->now_ms);
	if (driver->activity == MAV_PATROLLING && driver->link->status.mode == MODE_MISSION &&
	    link_is_heading_home_or_down(driver->link))
		driver->link->status.mode = MODE_RETURN;
	if (!driver->reports.is_flown && driver->activity != MAV_IDLE)
		link_task_end(driver->link, OUTCOME_FAILED,
			      "Muster does not command this kind of vehicle");
}

/* Only a heartbeat has the mode, so only that counts as contact. A lossy radio drops a few in a row
 * while other reports pass, and PX4 will not send it more often. */
static void ask_for_late_heartbeat(struct mav_driver *driver)
{
	int64_t late_ms = driver->now_ms - driver->reports.heartbeat_ms;

	if (late_ms < HEARTBEAT_LATE_MS || late_ms > VEHICLE_OFFLINE_MS ||
	    driver->now_ms - driver->heartbeat_asked_ms < HEARTBEAT_ASK_MS)
		return;

	const struct mav_message request =
		mav_long_command(MAV_CMD_REQUEST_MESSAGE, MAV_HEARTBEAT, 0, 0);

	driver->heartbeat_asked_ms = driver->now_ms;
	mav_send(driver->out, &request, MAV_PRIORITY_BACKGROUND);
}

void mav_driver_receive(struct mav_driver *driver, const struct mav_message *message,
			int64_t now_ms)
{
	driver->now_ms = now_ms;
	mav_reports_read(&driver->reports, driver->link, message, now_ms);
	mav_transfer_receive(&driver->transfer, message, now_ms);
	ask_for_late_heartbeat(driver);
	if (message->id == MAV_HEARTBEAT)
		judge_heartbeat(driver);
	else if (message->id == MAV_COMMAND_ACK)
		mav_request_hear(&driver->request, &message->command_ack, now_ms);
	else if (message->id == MAV_MISSION_CURRENT || message->id == MAV_MISSION_ITEM_REACHED)
		mav_patrol_hear(driver, message);
}

void mav_driver_restart(struct mav_driver *driver, int64_t now_ms)
{
	/* A radio that comes back from another address restarts the link too, so the task is left
	 * to what the vehicle shows: one that has rebooted is disarmed. */
	driver->now_ms = now_ms;
	driver->reports.had_fix = driver->reports.had_rc = driver->reports.is_vtol = false;
	driver->reports.has_battery_status = false;
	driver->reports.complaint_ms = 0;
}

static void act(struct mav_driver *driver)
{
	struct link *link = driver->link;
	bool is_heard = vehicle_is_online(&link->status, driver->now_ms);

	if (!driver->reports.is_flown)
		return;
	if (driver->activity != MAV_KILLING && (!is_heard || mav_is_in_doubt(driver) ||
						(link_is_interrupted(link) && !is_rover(driver))))
		return;
	if (driver->guidance.halt == MAV_HALTING && driver->activity != MAV_KILLING)
		mav_keep_halting(driver);
	else if (driver->guidance.halt == MAV_HALTED && !is_armed(driver) &&
		 !mav_blame_unheard_failsafe(driver))
		link_task_end(link, OUTCOME_FAILED, "disarmed while it was held");
	else if (driver->activity == MAV_KILLING ||
		 (driver->guidance.halt == MAV_FREE && !link_is_interrupted(link)))
		mav_carry_on(driver);
}

int64_t mav_driver_step(struct mav_driver *driver, int64_t now_ms)
{
	driver->now_ms = now_ms;
	act(driver);

	int64_t transfer_due_ms = mav_transfer_step(&driver->transfer, now_ms);
	bool is_busy = driver->activity != MAV_IDLE || driver->guidance.halt == MAV_HALTING;

	return MIN(transfer_due_ms, is_busy ? now_ms + STEP_MS : NEVER);
}

/* The single things that a vehicle is asked to do. */
#include "broker/mavlink/driver/internal.h"

#include <math.h>

enum { FORCE_DISARM = 21196, COMPLAINT_LEAD_MS = 1000, TRIES = 4 };

/* A vehicle that is left with a failed task would go on to its last target or item. */
void mav_fail(struct mav_driver *driver, const char *format, ...)
{
	bool is_steered = driver->activity == MAV_GUIDING || driver->activity == MAV_PATROLLING ||
			  (driver->activity >= MAV_TAKING_OFF && !driver->is_shown);
	enum vehicle_mode mode = driver->link->status.mode;
	bool was_halting = driver->guidance.halt == MAV_HALTING;
	char text[REASON_SIZE];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	link_task_end(driver->link, OUTCOME_FAILED, "%s", text);
	if (driver->activity == MAV_KILLING)
		mav_set_activity(driver, MAV_IDLE);
	if (was_halting)
		driver->guidance.halt = MAV_FREE;
	else if (is_steered && mode != MODE_RETURN && mode != MODE_LAND)
		mav_halt(driver);
}

static enum mav_answer send_request(struct mav_driver *driver, const struct mav_message *message)
{
	bool is_urgent = driver->guidance.halt == MAV_HALTING || driver->activity == MAV_KILLING ||
			 driver->activity == MAV_RETURNING || driver->activity == MAV_LANDING;

	driver->control.is_ours = true;
	return mav_request_send(&driver->request, driver->out, message,
				is_urgent ? MAV_PRIORITY_SAFETY : MAV_PRIORITY_COMMAND,
				driver->now_ms);
}

bool mav_command(struct mav_driver *driver, const struct mav_message *message, const char *what)
{
	const struct mav_reports *reports = &driver->reports;
	enum mav_answer answer = send_request(driver, message);
	bool has_said_why = reports->complaint_ms >= driver->request.first_ms - COMPLAINT_LEAD_MS ||
			    (reports->complaint_ms && driver->link->status.can_arm == TRUTH_NO &&
			     !is_armed(driver));

	if (answer == MAV_REFUSED)
		mav_fail(driver, "the autopilot refused %s: %s", what,
			 has_said_why ? reports->complaint : mav_request_refusal(&driver->request));
	return answer == MAV_ACCEPTED;
}

bool mav_try_command(struct mav_driver *driver, const struct mav_message *message)
{
	return send_request(driver, message) != MAV_UNANSWERED || driver->request.refusals ||
	       driver->request.sends > TRIES;
}

void mav_expect_mode(struct mav_driver *driver, uint32_t mode)
{
	driver->control.asked_mode = mode;
	driver->control.asked_ms = driver->now_ms;
}

bool mav_select_mode(struct mav_driver *driver, uint32_t mode)
{
	const struct mav_profile *profile = profile_of(driver);
	const struct mav_control *control = &driver->control;
	const struct mav_request *request = &driver->request;
	const struct mav_message message =
		profile->is_px4 ? mav_long_command(MAV_CMD_DO_SET_MODE, 1,
						   (float)(mode >> 16 & 0xFF), (float)(mode >> 24))
				: mav_long_command(MAV_CMD_DO_SET_MODE, 1, (float)mode, 0);
	char what[48];

	/* An earlier request for another mode may still take effect. */
	if (is_in_mode(driver, mode) && (!control->asked_ms || control->asked_mode == mode))
		return true;
	if (driver->authority < MAV_AUTHORITY_MODES) {
		mav_fail(driver, "it is in %s, and changing that needs --authority modes",
			 driver->link->status.mode_name);
		return false;
	}

	/* A repeat would override a pilot who has acted since the last heartbeat, so it waits for
	 * the next. */
	if (control->asked_ms && control->asked_mode == mode && request->sends &&
	    !request->refusals && driver->reports.heartbeat_ms <= request->sent_ms)
		return false;
	if (control->asked_ms && control->asked_mode != mode)
		driver->control.superseded_mode = control->asked_mode;
	TEXT_SET(what, "the mode %s", mav_mode_of(profile, mode).name);
	mav_expect_mode(driver, mode);
	mav_command(driver, &message, what);
	return false;
}

/* Copter does not arm in the modes that a flight leaves it in. The others do, and set off. */
bool mav_arm(struct mav_driver *driver)
{
	const struct mav_message message = mav_long_command(MAV_CMD_COMPONENT_ARM_DISARM, 1, 0, 0);
	bool keeps_mode =
		driver->activity == MAV_ARMING && driver->reports.mode.kind == MODE_MANUAL;

	if (is_armed(driver))
		return true;
	if (driver->authority < MAV_AUTHORITY_ARM) {
		mav_fail(driver, "it has disarmed");
		return false;
	}
	link_task_say(driver->link, "arming");

	/* It may have been disarmed again between two heartbeats, which a repeat would undo. */
	if (driver->request.accepted_ms && driver->request.message.id == message.id &&
	    driver->request.message.command_long.command == MAV_CMD_COMPONENT_ARM_DISARM)
		return false;
	if (keeps_mode || mav_select_mode(driver, profile_of(driver)->arming))
		mav_command(driver, &message, "to arm");
	return false;
}

bool mav_disarm(struct mav_driver *driver, bool by_force)
{
	const struct mav_message message =
		mav_long_command(MAV_CMD_COMPONENT_ARM_DISARM, 0, by_force ? FORCE_DISARM : 0, 0);

	if (driver->link->status.armed == TRUTH_NO &&
	    driver->reports.heartbeat_ms > driver->begun_ms)
		return true;
	mav_command(driver, &message, "to disarm");
	return false;
}

struct mav_message mav_speed_command(const struct mav_driver *driver, double speed)
{
	return mav_long_command(MAV_CMD_DO_CHANGE_SPEED, profile_of(driver)->speed_type,
				(float)speed, -1);
}

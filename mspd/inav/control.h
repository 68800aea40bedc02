/* Decides whether mspd may command the aircraft now, from its authority, the aircraft's settings
 * and the pilot's switches. It selects modes and targets, and ends the task when the pilot or a
 * failsafe takes the aircraft back. */
#pragma once

#include "mspd/inav/override.h"
#include "mspd/inav/settings_reader.h"
#include "mspd/inav/target_writer.h"

struct control {
	struct aircraft *aircraft;
	struct settings_reader settings_reader;
	struct override override;
	struct target_writer writer;

	bool guides; /* sets targets while the pilot's own switches select NAV POSHOLD and GCS NAV
		      */
	bool awaits_pilot; /* a takeoff or patrol waits for the pilot's switches */
	bool revoked; /* consent was withdrawn, so no targets are set until a switch moves again */
	bool needs_hold; /* select a hold in place of the mission once the GPS fix is back */
	bool was_armed, had_consent;
	bool consent_is_new;	      /* consent has been off at some time since arming */
	int64_t status_ms;	      /* of the last status looked at */
	enum ground_mode interrupted; /* what was selected when a gap began, or GROUND_NEUTRAL */
	int64_t takeovers;	      /* the link's count at that moment */
	int64_t release_ms; /* when to give up the halt that follows a withdrawal of consent */
};

void control_init(struct control *control, struct aircraft *aircraft, struct scheduler *scheduler);

/* Call before anything else judges the task. */
void control_judge(struct control *control, int64_t now_ms);

enum authority control_authority(const struct control *control);

/* control_has_modes() checks the authority and the settings. The other two also check the pilot's
 * switches. */
bool control_has_modes(const struct control *control, struct error *reason);
bool control_may_select(const struct control *control, enum ground_mode mode, struct error *reason);
bool control_may_guide(const struct control *control, struct error *reason);

/* Whether a start may begin now. If not, `wanted` says what it waits for. */
bool control_may_start(const struct control *control, bool from_ground, struct error *wanted);
void control_await_pilot(struct control *control);

/* The caller must first have checked that the command is allowed. */
void control_select(struct control *control, enum ground_mode mode);
void control_go(struct control *control, const struct link_target *target);
void control_halt(struct control *control);

/* Leaves the aircraft to the pilot's switches, and to its present target. */
void control_release(struct control *control);

/* For the link's suspend() and check_control(). The pilot's switches and sticks are watched
 * meanwhile as at any other time, which is what ends the task if the pilot has taken over. */
bool control_suspend(struct control *control);
bool control_has_checked(const struct control *control, int64_t since_ms, struct error *awaited);

/* The task is over. A hold, a return and a landing go on; a mission gives way to a hold. */
void control_forget(struct control *control);

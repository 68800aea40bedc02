/* Between the files of the driver. */
#pragma once

#include "broker/mavlink/driver/driver.h"

static inline const struct mav_profile *profile_of(const struct mav_driver *driver)
{
	return driver->reports.profile;
}

static inline bool is_in_mode(const struct mav_driver *driver, uint32_t mode)
{
	return driver->reports.mode.number == mode;
}

static inline bool is_armed(const struct mav_driver *driver)
{
	return driver->link->status.armed == TRUTH_YES;
}

static inline bool is_rover(const struct mav_driver *driver)
{
	return driver->link->status.kind == KIND_ROVER;
}

/* An aircraft that has yet to take off. */
static inline bool is_grounded(const struct mav_driver *driver)
{
	return !is_rover(driver) && (!is_armed(driver) || driver->link->status.landed == TRUTH_YES);
}

/* permission.c */

bool mav_can(const struct mav_driver *driver, enum command_kind kind, struct error *reason);
bool mav_can_begin(const struct mav_driver *driver, const struct command *command,
		   struct error *reason);

/* Whether the pilot leaves the vehicle to Muster. */
bool mav_is_free(const struct mav_driver *driver, struct error *reason);

/* control.c */

/* Tells a change of mode that Muster asked for from a failsafe's and from the pilot's. */
void mav_judge_heartbeat(struct mav_driver *driver);

/* Whether it is open who has the vehicle, so that nothing may be sent. */
bool mav_is_in_doubt(const struct mav_driver *driver);

/* For a vehicle that is found disarmed. Ends the task if that happened in a silence and the vehicle
 * still shows a failsafe's cause. False once it is clear that no failsafe is to blame. */
bool mav_blame_unheard_failsafe(struct mav_driver *driver);

/* actions.c. Those that return bool are true once the vehicle has shown or accepted it. Call them
 * at each step until then; a refusal fails the task. */

void mav_fail(struct mav_driver *driver, const char *format, ...) PRINTF_LIKE(2, 3);
bool mav_command(struct mav_driver *driver, const struct mav_message *message, const char *what);

/* For what the task can do without: true after a refusal too. */
bool mav_try_command(struct mav_driver *driver, const struct mav_message *message);

void mav_expect_mode(struct mav_driver *driver, uint32_t mode);
bool mav_select_mode(struct mav_driver *driver, uint32_t mode);
bool mav_arm(struct mav_driver *driver);
bool mav_disarm(struct mav_driver *driver, bool by_force);
struct mav_message mav_speed_command(const struct mav_driver *driver, double speed);

/* guidance.c */

void mav_go(struct mav_driver *driver, const struct link_target *target);
void mav_halt(struct mav_driver *driver);
void mav_guide(struct mav_driver *driver);
void mav_keep_halting(struct mav_driver *driver);
bool mav_stands(const struct mav_driver *driver);

/* tasks.c */

void mav_set_activity(struct mav_driver *driver, enum mav_activity activity);
void mav_carry_on(struct mav_driver *driver);

/* Follows a vehicle that is on its way home, and ends the task when it is at rest there. */
void mav_follow_home(struct mav_driver *driver);

/* Keeps the task waiting, and says for what. */
void mav_await_pilot(struct mav_driver *driver, const char *format, ...) PRINTF_LIKE(2, 3);

/* patrol.c */

void mav_patrol_begin(struct mav_driver *driver);
void mav_patrol_step(struct mav_driver *driver);
void mav_patrol_resume(struct mav_driver *driver);
void mav_patrol_forget(struct mav_driver *driver);

/* progress.c */

/* Takes MISSION_CURRENT and MISSION_ITEM_REACHED. */
void mav_patrol_hear(struct mav_driver *driver, const struct mav_message *message);

/* Whether the patrol accounts for the mode that the vehicle has changed to. */
bool mav_patrol_explains_mode(const struct mav_driver *driver);

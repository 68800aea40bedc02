/* Who has the aircraft: what the authority, its set-up and the pilot's switches allow now, and the
 * end of all that was asked of it when the pilot, a failsafe or a silence takes it away. */
#pragma once

#include "mspd/inav/guide.h"
#include "mspd/inav/override.h"
#include "mspd/inav/survey.h"

struct helm {
	struct aircraft *aircraft;
	struct survey survey;
	struct override override;
	struct guide guide;

	bool leads;	/* by targets, on the pilot's own NAV POSHOLD and GCS NAV */
	bool awaits;	/* the pilot, for a start */
	bool revoked;	/* the consent, which also rules out targets until a switch moves again */
	bool owes_hold; /* in place of a mission, once it has a position again */
	bool was_armed, had_consent;
	bool consent_is_new;	      /* it has been off since arming */
	int64_t status_ms;	      /* of the last status looked at */
	enum ground_mode interrupted; /* what was selected when a gap began, or GROUND_NEUTRAL */
	int64_t takeovers;	      /* the link's count at that moment */
	int64_t release_ms;	      /* when a last halt is given up */
};

void helm_init(struct helm *helm, struct aircraft *aircraft, struct scheduler *scheduler);

/* Call before anything else judges the task. */
void helm_judge(struct helm *helm, int64_t now_ms);

enum authority helm_authority(const struct helm *helm);

/* The first asks about the authority and the set-up, the others also about the pilot's switches. */
bool helm_has_modes(const struct helm *helm, struct error *reason);
bool helm_may_select(const struct helm *helm, enum ground_mode mode, struct error *reason);
bool helm_may_lead(const struct helm *helm, struct error *reason);

/* Whether a start may begin now. If not, `wanted` says what it waits for. */
bool helm_may_start(const struct helm *helm, bool from_ground, struct error *wanted);
void helm_await_pilot(struct helm *helm);

/* Only where allowed. */
void helm_select(struct helm *helm, enum ground_mode mode);
void helm_go(struct helm *helm, const struct link_target *target);
void helm_halt(struct helm *helm);

/* Leaves the aircraft to the pilot's switches, and to its present target. */
void helm_let_go(struct helm *helm);

/* For the link's suspend() and check_control(). The pilot's switches and sticks are watched
 * meanwhile as at any other time, which is what ends the task if the pilot has taken over. */
bool helm_suspend(struct helm *helm);
bool helm_has_checked(const struct helm *helm, int64_t since_ms, struct error *awaited);

/* The task is over. A hold, a return and a landing go on; a mission gives way to a hold. */
void helm_forget(struct helm *helm);

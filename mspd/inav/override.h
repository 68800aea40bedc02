/* Selects a mode by streaming one RC channel, which iNAV takes in place of the pilot's while the
 * consent switch is on. When the stream stops the channel is the pilot's again, so this also keeps
 * track of what the pilot's own switches would select. */
#pragma once

#include "mspd/inav/scheduler.h"

struct override {
	struct aircraft *aircraft;
	struct source stream, reader;
	bool reads; /* the channels; set by the owner */

	bool streams;
	bool muted; /* nothing is sent for now, whatever the wish; set by the owner */
	enum ground_mode wanted, sent;
	int64_t changed_ms, hold_ms; /* when `sent` last changed, and last became a hold */
	int64_t frame_ms;   /* when the last frame was sent, by us or possibly by an earlier mspd */
	int neutral_frames; /* still to be sent after a release */

	struct msp_channels channels; /* with the pilot's value on the ground's channel */
	int64_t asked_ms, channels_ms, trip_ms;
	int deflections;	/* readings in a row with the roll or pitch stick off centre */
	bool knows_pilot_value; /* the pilot's value on the ground's channel */
};

void override_init(struct override *override, struct aircraft *aircraft,
		   struct scheduler *scheduler);

/* Selecting GROUND_NEUTRAL streams the pilot's own value. That keeps the override engaged, so that
 * a later mode takes effect at once. */
void override_select(struct override *override, enum ground_mode mode);
void override_release(struct override *override);

bool override_is_commanding(const struct override *override);

/* Whether we want this mode and had already sent it when the report of that moment arrived. */
bool override_has_sent(const struct override *override, enum ground_mode mode, int64_t report_ms);

/* What the aircraft would do without the stream: GROUND_NEUTRAL if a person would have to fly it.
 * False while that is not known. */
bool override_fallback(const struct override *override, enum ground_mode *out);

int override_throttle_us(const struct override *override);

/* Whether the pilot is steering. In NAV POSHOLD the target shows that only afterwards. */
bool override_sees_sticks(const struct override *override, int64_t now_ms);

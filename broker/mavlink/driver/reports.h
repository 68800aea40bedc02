/* What the autopilot reports, turned into the link's telemetry and status. */
#pragma once

#include "broker/mavlink/driver/profile.h"
#include "libcommon/link/link.h"

enum { MAV_TEXT_SIZE = 151 };

/* A zeroed one knows nothing. Each time is that of the latest report, or 0. */
struct mav_reports {
	const struct mav_profile *profile; /* NULL for a vehicle whose modes are not known */
	bool is_flown, is_vtol;
	uint32_t version;

	int64_t heartbeat_ms;
	int64_t contact_ms; /* when the last silence ended */
	struct mav_mode mode;
	bool flags_failsafe;
	bool has_just_disarmed; /* it was armed in the heartbeat before */
	bool disarmed_unheard;	/* its last disarming fell in a silence */

	uint8_t landed_state;
	int64_t landed_ms;
	uint32_t uptime_ms;
	double home_altitude; /* as the last position implies it, which is never out of date */

	bool had_fix, lacks_fix, estimator_is_lost, estimator_is_strained;
	int64_t unlocated_ms; /* since when it has had no position, or 0 */
	bool had_rc, lacks_rc, breaches_fence, has_battery_status;
	uint8_t battery_id;

	struct mav_mission_current mission;
	int64_t mission_ms;

	/* The autopilot's own words. */
	char partial_text[MAV_TEXT_SIZE];
	uint8_t partial_severity;
	int64_t partial_ms;
	char complaint[MAV_TEXT_SIZE];
	int64_t complaint_ms, station_lost_ms;
	void (*on_text)(void *context, int severity, const char *text,
			int64_t now_ms); /* or NULL */
	void *text_context;
};

/* The caller judges a heartbeat afterwards, and then calls link_state_reported(). */
void mav_reports_read(struct mav_reports *reports, struct link *link,
		      const struct mav_message *message, int64_t now_ms);

/* `extra` is one more warning, or NULL. */
void mav_reports_list_warnings(const struct mav_reports *reports, struct link *link,
			       const char *extra, int64_t now_ms);

/* texts.c: joins the chunks of a text, and passes on one whose last chunk was lost. */
void mav_texts_read(struct mav_reports *reports, const struct mav_statustext *chunk,
		    int64_t now_ms);
void mav_texts_flush(struct mav_reports *reports, int64_t now_ms);

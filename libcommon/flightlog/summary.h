/* A flight in a few figures, for lists. */
#pragma once

#include "libcommon/flightlog/record.h"

/* Zeroed, it is ready for the first record. */
struct flight_summary {
	int64_t started_ms, ended_ms, sampled_ms;
	int64_t samples, gaps;
	double distance, max_height, max_speed;
	struct geo_point point; /* the last, once `located` */
	bool located, has_height, has_speed;
	char model[FLIGHT_TEXT_SIZE], end[FLIGHT_TEXT_SIZE];
	json_t *jobs; /* their ids, or NULL */
};

void flight_summary_add(struct flight_summary *summary, const struct flight_record *record);
void flight_summary_clear(struct flight_summary *summary);

/* Shares nothing with the summary. */
json_t *flight_summary_to_json(const struct flight_summary *summary, const char *id);

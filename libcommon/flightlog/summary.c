/* Adds up a flight's records into its summary. */
#include "libcommon/flightlog/summary.h"

#include "libcommon/base/clock.h"

#include <math.h>
#include <string.h>

static void keep_highest(double value, double *highest, bool *known)
{
	if (isnan(value))
		return;
	*highest = *known ? fmax(*highest, value) : value;
	*known = true;
}

static void add_sample(struct flight_summary *summary, const struct flight_record *sample)
{
	if (summary->samples++ && sample->wall_ms - summary->sampled_ms > FLIGHT_GAP_MS)
		summary->gaps++;
	summary->sampled_ms = sample->wall_ms;
	keep_highest(flight_value(sample, FLIGHT_HEIGHT), &summary->max_height,
		     &summary->has_height);
	keep_highest(flight_value(sample, FLIGHT_SPEED), &summary->max_speed, &summary->has_speed);
	if (!flight_has_position(sample))
		return;

	struct geo_point point = { flight_value(sample, FLIGHT_LAT),
				   flight_value(sample, FLIGHT_LON) };

	if (summary->located)
		summary->distance += geo_distance(summary->point, point);
	summary->point = point;
	summary->located = true;
}

static void add_job(struct flight_summary *summary, const char *id)
{
	if (!summary->jobs)
		summary->jobs = json_array();

	const json_t *last = json_array_get(summary->jobs, json_array_size(summary->jobs) - 1);

	if (!last || strcmp(json_string_value(last), id) != 0)
		json_array_append_new(summary->jobs, json_string(id));
}

void flight_summary_add(struct flight_summary *summary, const struct flight_record *record)
{
	if (!summary->started_ms)
		summary->started_ms = record->wall_ms;
	summary->ended_ms = record->wall_ms;
	if (record->type == FLIGHT_SAMPLE)
		add_sample(summary, record);
	else if (record->type == FLIGHT_JOB && *record->text)
		add_job(summary, record->text);
	else if (record->type == FLIGHT_MODEL)
		TEXT_SET(summary->model, "%s", record->text);
	else if (record->type == FLIGHT_END)
		TEXT_SET(summary->end, "%s", record->text);
}

void flight_summary_clear(struct flight_summary *summary)
{
	json_decref(summary->jobs);
	*summary = (struct flight_summary){ 0 };
}

json_t *flight_summary_to_json(const struct flight_summary *summary, const char *id)
{
	char started[CLOCK_TEXT_SIZE], ended[CLOCK_TEXT_SIZE];

	clock_format(summary->started_ms, started);
	clock_format(summary->ended_ms, ended);
	return json_pack(
		"{ss ss ss? ss? sf ss sI sI so so so so so}", "id", id, "started", started, "ended",
		*summary->end ? ended : NULL, "end", *summary->end ? summary->end : NULL, "seconds",
		(double)(summary->ended_ms - summary->started_ms) / 1000, "model", summary->model,
		"samples", (json_int_t)summary->samples, "gaps", (json_int_t)summary->gaps,
		"distance_m",
		json_number_or_null(summary->located ? round(summary->distance) : NAN),
		"max_height_m",
		json_number_or_null(summary->has_height ? summary->max_height : NAN),
		"max_speed_m_s", json_number_or_null(summary->has_speed ? summary->max_speed : NAN),
		"last_position",
		summary->located
			? json_pack("{sf sf}", "lat", summary->point.lat, "lon", summary->point.lon)
			: json_null(),
		"jobs", summary->jobs ? json_deep_copy(summary->jobs) : json_array());
}

/* Turns a vehicle's status and telemetry into flight log records. */
#include "libcommon/flightlog/recorder.h"

#include <string.h>
#include <sys/param.h>

enum {
	SAMPLE_SPACING_MS = 150, /* which keeps every report at 5 Hz, and every other at 10 Hz */
	BLIND_SPACING_MS = 1000, /* without a position */
};

void flight_recorder_resume(struct flight_recorder *recorder, int64_t last_wall_ms, int64_t now_ms,
			    int64_t wall_ms)
{
	int64_t silence_ms = wall_ms - last_wall_ms;

	recorder->open = true;
	recorder->to_wall_ms = wall_ms - now_ms;
	recorder->last_wall_ms = last_wall_ms;
	recorder->heard_ms = now_ms - (silence_ms < 0 ? FLIGHT_MAX_SILENCE_MS : silence_ms);
	recorder->active_ms = recorder->heard_ms;
	for (size_t i = 0; i < ARRAY_LEN(recorder->told); i++)
		recorder->told[i].text[0] = '\n'; /* matches no event, so each is logged again */
}

static void emit(struct flight_recorder *recorder, struct flight_record record)
{
	record.wall_ms = recorder->last_wall_ms = MAX(record.wall_ms, recorder->last_wall_ms);
	recorder->emit(recorder->context, &record);
}

static void tell(struct flight_recorder *recorder, enum flight_record_type type, const char *text,
		 int64_t wall_ms)
{
	struct flight_record event = flight_event_of(type, text, wall_ms);

	if (strcmp(event.text, recorder->told[type].text) != 0)
		emit(recorder, event);
	recorder->told[type] = event;
}

static void end(struct flight_recorder *recorder, const char *cause)
{
	emit(recorder, flight_event_of(FLIGHT_END, cause, recorder->last_wall_ms));
	recorder->open = false;
}

static bool has_task(const struct vehicle_status *status)
{
	return status->task.phase == PHASE_RUNNING || status->task.phase == PHASE_PAUSED;
}

static bool is_active(const struct vehicle_status *status)
{
	return status->armed == TRUTH_YES ||
	       (status->kind == KIND_ROVER && has_task(status) && *status->task.job);
}

/* The moment that a new sample would describe, or 0 if none is due. */
static int64_t sample_time(const struct flight_recorder *recorder,
			   const struct vehicle_status *status, const struct telemetry *telemetry,
			   int64_t now_ms)
{
	bool located = reported_within(telemetry->position.at_ms, now_ms, AGE_FRESH_MS);
	int64_t at_ms = located ? telemetry->position.at_ms : status->at_ms;

	int64_t spacing_ms = located ? SAMPLE_SPACING_MS : BLIND_SPACING_MS;

	/* If all reports have stopped together, that is a gap, not a lost fix. */
	if (!located && reported_within(telemetry->position.at_ms, at_ms, AGE_FRESH_MS))
		return 0;
	return !recorder->open || at_ms - recorder->sampled_ms >= spacing_ms ? at_ms : 0;
}

static void record(struct flight_recorder *recorder, const struct vehicle_status *status,
		   const struct telemetry *telemetry, int64_t now_ms, int64_t wall_ms)
{
	int64_t at_ms = sample_time(recorder, status, telemetry, now_ms);

	if (!recorder->open && !at_ms)
		return;
	if (!recorder->open) {
		recorder->open = true;
		recorder->to_wall_ms = wall_ms - now_ms;
		recorder->last_wall_ms = 0;
		memset(recorder->told, 0, sizeof(recorder->told));
		tell(recorder, FLIGHT_HEADER, recorder->vehicle, at_ms + recorder->to_wall_ms);
	}

	int64_t event_ms = at_ms ? at_ms + recorder->to_wall_ms : recorder->last_wall_ms;

	tell(recorder, FLIGHT_MODEL, status->model, event_ms);
	tell(recorder, FLIGHT_MODE, status->mode_name, event_ms);
	tell(recorder, FLIGHT_FAILSAFE, status->failsafe, event_ms);
	tell(recorder, FLIGHT_JOB, has_task(status) ? status->task.job : "", event_ms);
	if (at_ms) {
		recorder->sampled_ms = at_ms;
		emit(recorder, flight_sample_of(telemetry, now_ms, event_ms));
	}
}

void flight_recorder_step(struct flight_recorder *recorder, const struct vehicle_status *status,
			  const struct telemetry *telemetry, int64_t now_ms, int64_t wall_ms)
{
	bool rover = status->kind == KIND_ROVER;

	if (recorder->open && now_ms - recorder->heard_ms >= FLIGHT_MAX_SILENCE_MS)
		end(recorder, "lost");
	if (!vehicle_is_online(status, now_ms) || (!rover && status->armed == TRUTH_UNKNOWN))
		return;

	bool active = is_active(status);
	bool unseen = status->at_ms - recorder->heard_ms > FLIGHT_GAP_MS;

	recorder->heard_ms = status->at_ms;
	if (active)
		recorder->active_ms = now_ms;
	if (active ||
	    (recorder->open && rover && now_ms - recorder->active_ms < FLIGHT_ROVER_REST_MS))
		record(recorder, status, telemetry, now_ms, wall_ms);
	else if (recorder->open)
		end(recorder, unseen ? "unseen" : rover ? "stopped" : "disarmed");
}

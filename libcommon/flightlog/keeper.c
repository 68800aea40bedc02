/* Passes flight log writes and reads between the event loop and the worker thread. */
#include "libcommon/flightlog/keeper.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"
#include "libcommon/daemon/worker.h"
#include "libcommon/flightlog/recorder.h"
#include "libcommon/flightlog/store.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
	MAX_WRITES = 4096, /* enough for a disk that stalls for over ten minutes */
	MAX_READS = 16,
	SYNC_PERIOD_MS = 1000,
	POSITION_PERIOD_MS = 1000,
};

struct flight_keeper {
	/* Owned by the worker thread. The event loop reads the last three once the store is
	 * open. */
	struct flight_store *store;
	char *folder;
	int64_t budget_bytes, unfinished_ms;
	struct flight_record last_position;
	bool has_last_position;

	atomic_size_t writes; /* that wait for the worker */
	atomic_bool is_syncing;

	/* Owned by the event loop. */
	struct flight_keeper_options options;
	size_t reads;
	bool is_open, dropping, unsynced;
	char vehicle[NAME_SIZE];
	struct flight_recorder recorder;
	struct telemetry recalled;
	int64_t position_at_ms, position_due_ms, sync_due_ms;
};

struct write {
	struct flight_keeper *keeper;
	void (*store)(struct flight_store *store, const struct flight_record *record);
	struct flight_record record;
};

/* The worker only reads the call's parsed payload, and leaves the answer here. */
struct read {
	struct flight_keeper *keeper;
	struct bus_call *call;
	const json_t *question;
	void *answer;
	size_t length;
};

/* On the worker */

static void list_flights(void *context)
{
	struct read *read = context;
	int64_t limit = json_get_integer(read->question, "limit");
	struct json_writer out = { 0 };

	json_begin_object(&out, NULL);
	json_write_bool(&out, "ok", true);
	json_begin_array(&out, "flights");
	flight_store_list(read->keeper->store, json_get_text(read->question, "job"),
			  json_get_text(read->question, "before"),
			  limit > 0 ? MIN(limit, FLIGHTS_MAX_LISTED) : FLIGHTS_MAX_LISTED, &out);
	json_end_array(&out);
	json_end_object(&out);
	read->answer = out.text;
	read->length = out.length;
}

/* A first byte says whether the log is there. */
static void read_piece(void *context)
{
	struct read *read = context;
	uint8_t *answer = xmalloc(1 + FLIGHT_PIECE_BYTES);
	int64_t length = flight_store_read(read->keeper->store, json_get_text(read->question, "id"),
					   json_get_integer(read->question, "offset"), answer + 1);

	answer[0] = length >= 0;
	read->answer = answer;
	read->length = 1 + MAX(length, 0);
}

static void write_record(void *context)
{
	struct write *write = context;

	write->store(write->keeper->store, &write->record);
	write->keeper->writes--;
	free(write);
}

static void sync_store(void *context)
{
	struct flight_keeper *keeper = context;

	flight_store_sync(keeper->store);
	keeper->is_syncing = false;
}

static void open_store(void *context)
{
	struct flight_keeper *keeper = context;

	keeper->store = flight_store_open(keeper->folder, keeper->budget_bytes);
	keeper->unfinished_ms = flight_store_unfinished(keeper->store);
	keeper->has_last_position = flight_store_position(keeper->store, &keeper->last_position);
}

static void close_store(void *context)
{
	struct flight_keeper *keeper = context;

	flight_store_close(keeper->store);
	free(keeper->folder);
}

/* On the loop */

static bool submit(struct write write, size_t limit)
{
	struct flight_keeper *keeper = write.keeper;

	if (keeper->writes >= limit)
		return false;
	keeper->writes++;
	keeper->unsynced = true;
	worker_submit(keeper->options.worker, write_record, NULL, xmemdup(&write, sizeof(write)));
	return true;
}

static void on_record(void *context, const struct flight_record *record)
{
	struct flight_keeper *keeper = context;

	/* Events have a higher queue limit than samples, since a lost header would lose a whole
	 * flight. */
	bool taken = submit((struct write){ keeper, flight_store_append, *record },
			    record->type == FLIGHT_SAMPLE ? MAX_WRITES : 2 * MAX_WRITES);

	if (!taken && !keeper->dropping)
		log_warning("%s: the disk is too slow: the flight log will have a gap",
			    keeper->vehicle);
	keeper->dropping = !taken;
}

static void on_read(void *context)
{
	struct read *read = context;

	read->keeper->reads--;
	bus_answer(read->call, read->answer, read->length);
	free(read->answer);
	free(read);
}

static void on_call(void *context, struct bus_call *call)
{
	struct flight_keeper *keeper = context;
	const struct read read = { keeper, call, .question = bus_call_json(call) };

	if (keeper->reads == MAX_READS || keeper->writes >= MAX_WRITES) {
		bus_answer_json(call, json_pack("{sb ss}", "ok", false, "message",
						"its link is busy; try again"));
		return;
	}
	keeper->reads++;
	worker_submit(keeper->options.worker,
		      strcmp(call->verb, FLIGHTS_VERB_LIST) == 0 ? list_flights : read_piece,
		      on_read, xmemdup(&read, sizeof(read)));
}

static void note_position(struct flight_keeper *keeper, const struct telemetry *telemetry,
			  int64_t now_ms, int64_t wall_ms)
{
	int64_t at_ms = telemetry->position.at_ms;

	if (!at_ms || at_ms == keeper->position_at_ms || now_ms < keeper->position_due_ms)
		return;

	const struct write write = { keeper, flight_store_keep_position,
				     flight_sample_of(telemetry, at_ms,
						      wall_ms - (now_ms - at_ms)) };

	if (!flight_has_position(&write.record) || !submit(write, MAX_WRITES))
		return;
	keeper->position_at_ms = at_ms;
	keeper->position_due_ms = now_ms + POSITION_PERIOD_MS;
}

void flight_keeper_note(struct flight_keeper *keeper, const struct vehicle_status *status,
			const struct telemetry *telemetry, int64_t now_ms)
{
	int64_t wall_ms = clock_wall_ms();

	if (!keeper->is_open)
		return;
	flight_recorder_step(&keeper->recorder, status, telemetry, now_ms, wall_ms);
	note_position(keeper, telemetry, now_ms, wall_ms);

	/* One sync at a time, so that a slow disk gets fewer of them. */
	if (!keeper->unsynced || now_ms < keeper->sync_due_ms || keeper->is_syncing)
		return;
	keeper->unsynced = false;
	keeper->is_syncing = true;
	keeper->sync_due_ms = now_ms + SYNC_PERIOD_MS;
	worker_submit(keeper->options.worker, sync_store, NULL, keeper);
}

void flight_keeper_recall(const struct flight_keeper *keeper, struct telemetry *telemetry)
{
	if (!telemetry->position.at_ms)
		telemetry->position = keeper->recalled.position;
}

static void recall_position(struct flight_keeper *keeper, int64_t now_ms, int64_t wall_ms)
{
	const struct flight_record *sample = &keeper->last_position;

	/* If the clock has gone back, the age is lost, and must not pass for a fresh one. */
	int64_t age_ms =
		wall_ms >= sample->wall_ms ? wall_ms - sample->wall_ms : MAX(now_ms, AGE_STALE_MS);

	keeper->recalled.position.at_ms = now_ms - age_ms ?: -1;
	keeper->recalled.position.point = (struct geo_point){ flight_value(sample, FLIGHT_LAT),
							      flight_value(sample, FLIGHT_LON) };
	keeper->recalled.position.altitude = flight_value(sample, FLIGHT_ALTITUDE);
}

static void on_opened(void *context)
{
	struct flight_keeper *keeper = context;
	int64_t now_ms = clock_now_ms(), wall_ms = clock_wall_ms();

	keeper->is_open = true;
	if (keeper->unfinished_ms)
		flight_recorder_resume(&keeper->recorder, keeper->unfinished_ms, now_ms, wall_ms);
	if (!keeper->has_last_position)
		return;
	recall_position(keeper, now_ms, wall_ms);
	if (keeper->options.on_recalled)
		keeper->options.on_recalled(keeper->options.context);
}

struct flight_keeper *flight_keeper_open(const struct flight_keeper_options *options)
{
	struct flight_keeper *keeper = NEW(struct flight_keeper);

	keeper->options = *options;
	keeper->folder = xasprintf("%s/flights/%s", options->dir, options->vehicle);
	keeper->budget_bytes = (options->budget_mib ?: FLIGHTS_DEFAULT_BUDGET_MIB) << 20;
	TEXT_SET(keeper->vehicle, "%s", options->vehicle);
	keeper->recorder = (struct flight_recorder){ .vehicle = keeper->vehicle,
						     .emit = on_record,
						     .context = keeper };
	keeper->recalled = telemetry_unknown();
	worker_submit(options->worker, open_store, on_opened, keeper);
	bus_serve(options->bus, FLIGHTS_VERB_LIST, on_call, keeper);
	bus_serve(options->bus, FLIGHTS_VERB_READ, on_call, keeper);
	return keeper;
}

void flight_keeper_close(struct flight_keeper *keeper)
{
	keeper->options.on_recalled = NULL;
	worker_submit(keeper->options.worker, close_store, free, keeper);
}

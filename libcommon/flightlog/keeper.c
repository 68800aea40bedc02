#include "libcommon/flightlog/keeper.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"
#include "libcommon/flightlog/recorder.h"
#include "libcommon/flightlog/shelf.h"

#include <event2/event.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
	MAX_WRITES = 4096, /* over ten minutes of a disk that takes nothing */
	MAX_READS = 16,
	SYNC_PERIOD_MS = 1000,
	POSITION_PERIOD_MS = 1000,
};

struct chore {
	STAILQ_ENTRY(chore) queue;
	enum { CHORE_APPEND, CHORE_POSITION, CHORE_SYNC, CHORE_LIST, CHORE_READ } kind;
	struct flight_record record;

	/* The thread only reads the call's parsed payload, and leaves the answer here. */
	struct bus_call *call;
	const json_t *question;
	void *answer;
	size_t length;
};
STAILQ_HEAD(chores, chore);

struct flight_keeper {
	struct flight_shelf *shelf; /* the thread's */
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	struct chores waiting, answered;
	size_t backlog;
	bool closing;

	/* The loop's. */
	int signal_fd;
	struct event *signal;
	size_t reads;
	bool dropping, unsynced;
	char vehicle[NAME_SIZE];
	struct flight_recorder recorder;
	struct telemetry recalled;
	int64_t position_at_ms, position_due_ms, sync_due_ms;
};

/* On the thread */

static void list_flights(struct flight_shelf *shelf, struct chore *chore)
{
	int64_t limit = json_get_integer(chore->question, "limit");
	char *text;
	FILE *out = must(open_memstream(&text, &chore->length));

	fputs("{\"ok\":true,\"flights\":", out);
	flight_shelf_list(shelf, json_get_text(chore->question, "job"),
			  json_get_text(chore->question, "before"),
			  limit > 0 ? MIN(limit, FLIGHTS_MAX_LISTED) : FLIGHTS_MAX_LISTED, out);
	fputc('}', out);
	fclose(out);
	chore->answer = must(text);
}

/* A first byte says whether the log is there. */
static void read_piece(struct flight_shelf *shelf, struct chore *chore)
{
	uint8_t *answer = xmalloc(1 + FLIGHT_PIECE_BYTES);
	int64_t length = flight_shelf_read(shelf, json_get_text(chore->question, "id"),
					   json_get_integer(chore->question, "offset"), answer + 1);

	answer[0] = length >= 0;
	chore->answer = answer;
	chore->length = 1 + MAX(length, 0);
}

static void carry_out(struct flight_shelf *shelf, struct chore *chore)
{
	switch (chore->kind) {
	case CHORE_APPEND:
		flight_shelf_append(shelf, &chore->record);
		break;
	case CHORE_POSITION:
		flight_shelf_keep_position(shelf, &chore->record);
		break;
	case CHORE_SYNC:
		flight_shelf_sync(shelf);
		break;
	case CHORE_LIST:
		list_flights(shelf, chore);
		break;
	case CHORE_READ:
		read_piece(shelf, chore);
		break;
	}
}

static void *work(void *context)
{
	struct flight_keeper *keeper = context;

	pthread_mutex_lock(&keeper->lock);
	while (keeper->backlog || !keeper->closing) {
		struct chore *chore = STAILQ_FIRST(&keeper->waiting);

		if (!chore) {
			pthread_cond_wait(&keeper->has_work, &keeper->lock);
			continue;
		}
		STAILQ_REMOVE_HEAD(&keeper->waiting, queue);
		pthread_mutex_unlock(&keeper->lock);
		carry_out(keeper->shelf, chore);
		pthread_mutex_lock(&keeper->lock);
		keeper->backlog--;
		if (chore->call) {
			STAILQ_INSERT_TAIL(&keeper->answered, chore, queue);
			eventfd_write(keeper->signal_fd, 1);
		} else {
			free(chore);
		}
	}
	pthread_mutex_unlock(&keeper->lock);
	return NULL;
}

/* On the loop */

static bool submit(struct flight_keeper *keeper, struct chore chore, size_t limit)
{
	pthread_mutex_lock(&keeper->lock);

	bool fits = keeper->backlog < limit;

	if (fits) {
		struct chore *queued = xmemdup(&chore, sizeof(chore));

		STAILQ_INSERT_TAIL(&keeper->waiting, queued, queue);
		keeper->backlog++;
		pthread_cond_signal(&keeper->has_work);
	}
	pthread_mutex_unlock(&keeper->lock);
	return fits;
}

static void on_record(void *context, const struct flight_record *record)
{
	struct flight_keeper *keeper = context;

	/* Events have room of their own, since a lost header would cost a whole flight. */
	bool taken = submit(keeper, (struct chore){ .kind = CHORE_APPEND, .record = *record },
			    record->type == FLIGHT_SAMPLE ? MAX_WRITES : 2 * MAX_WRITES);

	if (!taken && !keeper->dropping)
		log_warning("the disk is too slow: the flight log will have a gap");
	keeper->dropping = !taken;
	keeper->unsynced = true;
}

static void on_answers(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct flight_keeper *keeper = context;
	eventfd_t count;

	eventfd_read(fd, &count);
	pthread_mutex_lock(&keeper->lock);

	struct chore *next = STAILQ_FIRST(&keeper->answered);

	STAILQ_INIT(&keeper->answered);
	pthread_mutex_unlock(&keeper->lock);
	while (next) {
		struct chore *chore = next;

		next = STAILQ_NEXT(chore, queue);
		keeper->reads--;
		bus_answer(chore->call, chore->answer, chore->length);
		free(chore->answer);
		free(chore);
	}
}

static void on_call(void *context, struct bus_call *call)
{
	struct flight_keeper *keeper = context;
	const struct chore chore = {
		.kind = strcmp(call->verb, FLIGHTS_VERB_LIST) == 0 ? CHORE_LIST : CHORE_READ,
		.call = call,
		.question = bus_call_json(call),
	};

	if (keeper->reads < MAX_READS && submit(keeper, chore, MAX_WRITES))
		keeper->reads++;
	else
		bus_answer_json(call, json_pack("{sb ss}", "ok", false, "message",
						"its link is busy; try again"));
}

static void note_position(struct flight_keeper *keeper, const struct telemetry *telemetry,
			  int64_t now_ms, int64_t wall_ms)
{
	int64_t at_ms = telemetry->position.at_ms;

	if (!at_ms || at_ms == keeper->position_at_ms || now_ms < keeper->position_due_ms)
		return;

	const struct chore chore = {
		.kind = CHORE_POSITION,
		.record = flight_sample_of(telemetry, at_ms, wall_ms - (now_ms - at_ms)),
	};

	if (!flight_has_position(&chore.record) || !submit(keeper, chore, MAX_WRITES))
		return;
	keeper->position_at_ms = at_ms;
	keeper->position_due_ms = now_ms + POSITION_PERIOD_MS;
	keeper->unsynced = true;
}

void flight_keeper_note(struct flight_keeper *keeper, const struct vehicle_status *status,
			const struct telemetry *telemetry, int64_t now_ms)
{
	enum { CAUGHT_UP = 16 }; /* a disk that is behind gets no more syncs to wait for */
	int64_t wall_ms = clock_wall_ms();

	flight_recorder_step(&keeper->recorder, status, telemetry, now_ms, wall_ms);
	note_position(keeper, telemetry, now_ms, wall_ms);
	if (keeper->unsynced && now_ms >= keeper->sync_due_ms &&
	    submit(keeper, (struct chore){ .kind = CHORE_SYNC }, CAUGHT_UP)) {
		keeper->unsynced = false;
		keeper->sync_due_ms = now_ms + SYNC_PERIOD_MS;
	}
}

void flight_keeper_recall(const struct flight_keeper *keeper, struct telemetry *telemetry)
{
	if (!telemetry->position.at_ms)
		telemetry->position = keeper->recalled.position;
}

static void pick_up(struct flight_keeper *keeper)
{
	int64_t now_ms = clock_now_ms(), wall_ms = clock_wall_ms();
	int64_t unfinished_ms = flight_shelf_unfinished(keeper->shelf);
	struct flight_record sample;

	if (unfinished_ms)
		flight_recorder_resume(&keeper->recorder, unfinished_ms, now_ms, wall_ms);
	keeper->recalled = telemetry_unknown();
	if (!flight_shelf_position(keeper->shelf, &sample))
		return;

	/* If the clock has gone back, the age is lost, and must not pass for a fresh one. */
	int64_t age_ms =
		wall_ms >= sample.wall_ms ? wall_ms - sample.wall_ms : MAX(now_ms, AGE_STALE_MS);

	keeper->recalled.position.at_ms = now_ms - age_ms ?: -1;
	keeper->recalled.position.point = (struct geo_point){ flight_value(&sample, FLIGHT_LAT),
							      flight_value(&sample, FLIGHT_LON) };
	keeper->recalled.position.altitude = flight_value(&sample, FLIGHT_ALTITUDE);
}

struct flight_keeper *flight_keeper_open(struct event_base *base, struct bus *bus, const char *dir,
					 const char *vehicle, int64_t budget_mib)
{
	struct flight_keeper *keeper = NEW(struct flight_keeper);
	char *folder = xasprintf("%s/flights/%s", dir, vehicle);

	keeper->shelf = flight_shelf_open(folder, (budget_mib ?: FLIGHTS_DEFAULT_BUDGET_MIB) << 20);
	free(folder);
	TEXT_SET(keeper->vehicle, "%s", vehicle);
	keeper->recorder = (struct flight_recorder){ .vehicle = keeper->vehicle,
						     .emit = on_record,
						     .context = keeper };
	pick_up(keeper);

	STAILQ_INIT(&keeper->waiting);
	STAILQ_INIT(&keeper->answered);
	pthread_mutex_init(&keeper->lock, NULL);
	pthread_cond_init(&keeper->has_work, NULL);
	keeper->signal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (keeper->signal_fd < 0 || pthread_create(&keeper->thread, NULL, work, keeper) != 0)
		log_fatal("cannot start the thread that writes flight logs");
	keeper->signal =
		must(event_new(base, keeper->signal_fd, EV_READ | EV_PERSIST, on_answers, keeper));
	event_add(keeper->signal, NULL);
	bus_serve(bus, FLIGHTS_VERB_LIST, on_call, keeper);
	bus_serve(bus, FLIGHTS_VERB_READ, on_call, keeper);
	return keeper;
}

void flight_keeper_close(struct flight_keeper *keeper)
{
	pthread_mutex_lock(&keeper->lock);
	keeper->closing = true;
	pthread_cond_signal(&keeper->has_work);
	pthread_mutex_unlock(&keeper->lock);
	pthread_join(keeper->thread, NULL);
	on_answers(keeper->signal_fd, EV_READ, keeper);
	event_free(keeper->signal);
	close(keeper->signal_fd);
	pthread_cond_destroy(&keeper->has_work);
	pthread_mutex_destroy(&keeper->lock);
	flight_shelf_close(keeper->shelf);
	free(keeper);
}

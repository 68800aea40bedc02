#include "fleetd/store/journal.h"

#include "fleetd/store/waits.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/table.h"
#include "libcommon/bus/site.h"
#include "libcommon/daemon/log.h"
#include "libcommon/jobs/messages.h"

#include <event2/event.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#define READER_NAME "fleetd"

enum {
	TICK_MS = 500,
	/* Another site is asked for news when JetStream has brought none for this long. */
	POLL_MS = 3000,
	/* Past this many entries on their way to the disk, the rest wait in the arbiter. */
	BACKLOG_MAX = 2 * JOURNAL_READ_MAX,
};

/* One arbiter's journal. acknowledged <= stored <= queued <= head. */
struct source {
	struct journal *journal;
	char id[ADDRESS_SIZE], site[NAME_SIZE];
	char arbiter[BUS_NAME_SIZE]; /* empty while it is not on the bus */
	struct journal_mark stored, queued, queued_when_asked;
	int64_t acknowledged, head, head_when_asked, poll_ms;
	int64_t highest; /* number that fleet.db ever had; above `queued` after a restore */
	int64_t expected, expected_ms; /* see journal_expect(); and when it last rose */
	size_t writes, unreplayable_writes;
	bool verified;	/* since it connected, its journal was seen to match what we have */
	bool verifying; /* the read under way will check that */
	bool reading, acknowledging;
	bool failing; /* the last write failed */
	struct waits *waits;
};

struct journal {
	struct event_base *base;
	struct history *history;
	struct bus *bus; /* NULL once stopped */
	struct event *tick;
	struct table sources;
};

/* A run of entries on its way to fleet.db. */
struct pending_run {
	struct source *source;
	struct journal_mark last;
	bool replayable;
};

static void catch_up(struct source *source);

static struct source *source_of(struct journal *journal, const char *id)
{
	struct source *source = table_get(&journal->sources, id);
	size_t length = strcspn(id, "@");

	if (source || length != JOURNAL_ID_SIZE - 1)
		return source;
	source = NEW(struct source);
	source->journal = journal;
	TEXT_SET(source->id, "%s", id);
	TEXT_SET(source->site, "%s", id + length + (id[length] == '@'));
	source->waits = waits_new(journal->base);
	table_put(&journal->sources, id, source);
	return source;
}

/* The source of a message that names its journal. No site can speak for another's. */
static struct source *source_at(struct journal *journal, const char *site, const char *own)
{
	char id[ADDRESS_SIZE];

	return strlen(own) == JOURNAL_ID_SIZE - 1 ? source_of(journal, site_address(own, site, id))
						  : NULL;
}

static void on_written(void *context, const struct error *error)
{
	struct pending_run *pending = context;
	struct source *source = pending->source;

	if (error && !source->failing && !pending->replayable)
		log_error("the history is falling behind, and %s keeps it meanwhile: %s",
			  source->arbiter, error->text);
	if (!error && source->failing)
		log_info("the history is being stored again");
	if (!error)
		source->stored = pending->last;
	source->failing = error != NULL;
	source->unreplayable_writes -= !pending->replayable;
	if (--source->writes == 0)
		source->queued = source->stored;
	free(pending);
	if (error) {
		waits_end_all(source->waits);
		return;
	}
	waits_reach(source->waits, source->stored.number);
	if (waits_are_pending(source->waits))
		history_flush(source->journal->history);
	catch_up(source);
}

static void write_run(struct source *source, json_t *entries, struct journal_mark last,
		      bool replayable)
{
	const struct journal_run run = { source->id, source->arbiter, source->queued.number,
					 last,	     entries,	      replayable };
	const struct pending_run pending = { source, last, replayable };

	source->queued = last;
	source->highest = MAX(source->highest, last.number);
	source->writes++;
	source->unreplayable_writes += !replayable;
	history_append(source->journal->history, &run, on_written,
		       xmemdup(&pending, sizeof(pending)));
	if (waits_are_pending(source->waits))
		history_flush(source->journal->history);
}

/* Entries that fleet.db may have already, and any behind them, get their seq in the commit. */
static bool is_replayable(const struct source *source)
{
	return strcmp(source->arbiter, JOBS_LOCAL_ARBITER) == 0 &&
	       source->queued.number >= source->highest && !source->unreplayable_writes;
}

static void expect(struct source *source, int64_t number)
{
	if (number <= source->expected)
		return;
	source->expected = number;
	source->expected_ms = clock_now_ms();
}

static struct journal_mark mark_of(const json_t *entry)
{
	return (struct journal_mark){ json_get_integer(entry, "number"),
				      json_get_integer(entry, "time_ms") };
}

static bool has_room(const struct source *source)
{
	return source->failing ? !source->writes
			       : source->queued.number - source->stored.number < BACKLOG_MAX;
}

/* A job's plugin is told of its end by the fleetd that started it. */
static void note_site(json_t *entry, const char *site)
{
	json_t *job = json_object_get(entry, "job");

	if (json_get_bool(job, "from_centre") != !!*site)
		json_object_del(entry, "notify");
	if (*site) {
		json_object_set_new(entry, "site", json_string(site));
		json_object_set_new(job, "site", json_string(site));
	}
}

/* Stores the entries that continue the journal, and ignores the rest. */
static void take_entries(struct source *source, const json_t *entries)
{
	struct journal_mark last = source->queued;
	bool replayable = is_replayable(source);
	json_t *run = json_array(), *entry;
	size_t index;

	json_array_foreach(entries, index, entry) {
		/* No more may be published unstored than journal_replay() reads. */
		if (replayable && last.number - source->stored.number >= BACKLOG_MAX)
			break;
		if (mark_of(entry).number == last.number + 1) {
			last = mark_of(entry);
			note_site(entry, source->site);
			json_array_append(run, entry);
		}
	}
	if (!json_array_size(run) || !has_room(source)) {
		json_decref(run);
		return;
	}
	if (replayable)
		expect(source, last.number);
	write_run(source, run, last, replayable);
}

/* Goes on from the arbiter's oldest entry, and says why in the activity log. */
static void restart_at(struct source *source, int64_t first, const char *command,
		       const char *message)
{
	const struct activity note = { OPERATOR_SYSTEM, .command = command, .message = message,
				       .site = source->site };

	log_warning("%s", message);
	write_run(source, json_pack("[o]", history_entry(&note)),
		  (struct journal_mark){ first > 0 ? first - 1 : 0, 0 }, false);
}

/* Whether a read that began with our last entry shows that jobd.db was replaced by a copy. */
static bool diverges(const struct source *source, const struct jobs_reply *reply)
{
	struct journal_mark ours = source->queued_when_asked;
	struct journal_mark theirs = mark_of(json_array_get(reply->entries, 0));

	return reply->number < ours.number ||
	       (ours.time_ms && theirs.number == ours.number && theirs.time_ms != ours.time_ms);
}

static void take_reply(struct source *source, const struct jobs_reply *reply)
{
	int64_t first = reply->first;
	char message[256];

	if (!source->verified && diverges(source, reply)) {
		TEXT_SET(message, "journal %s went back to an older copy; reading it again",
			 source->id);
		source->acknowledged = source->expected = 0;
		restart_at(source, first, "history_rewound", message);
	} else if (first > source->queued.number + 1) {
		TEXT_SET(message,
			 "entries %" PRId64 " to %" PRId64 " of journal %s are in neither this "
			 "fleet.db nor the arbiter",
			 source->queued.number + 1, first - 1, source->id);
		restart_at(source, first, "history_gap", message);
	} else {
		source->verified = true;
		take_entries(source, reply->entries);
	}
}

static void on_read(void *context, const struct bus_reply *reply)
{
	struct source *source = context;
	struct jobs_reply page;
	bool was_verified = source->verified;
	int64_t queued_before = source->queued.number;

	source->reading = false;
	if (!jobs_read_reply(reply->json, &page) || !page.ok ||
	    !(source->verified || source->verifying))
		return;
	if (source_at(source->journal, source->site, page.journal) != source) {
		source->arbiter[0] = '\0';
		return;
	}
	if (page.number > source->head || source->head == source->head_when_asked)
		source->head = page.number;
	take_reply(source, &page);
	/* An answer that brought nothing is retried on the tick, not at once. */
	if (!source->failing &&
	    (source->verified != was_verified || source->queued.number != queued_before))
		catch_up(source);
}

static bool is_reachable(const struct source *source)
{
	return source->journal->bus && *source->arbiter;
}

static void catch_up(struct source *source)
{
	int64_t after = source->queued.number;

	if (!is_reachable(source) || source->reading || !has_room(source))
		return;
	if (!source->verified)
		history_flush(source->journal->history);
	if (source->verified ? source->head <= after : source->writes > 0)
		return;
	source->verifying = !source->verified;
	if (source->verifying && after > 0)
		after--;
	source->reading = true;
	source->head_when_asked = source->head;
	source->queued_when_asked = source->queued;
	source->poll_ms = clock_now_ms() + POLL_MS;
	jobs_ask(source->journal->bus, source->arbiter,
		 &(struct jobs_request){ REQUEST_READ, .after = after }, on_read, source);
}

static void on_acknowledged(void *context, const struct bus_reply *reply)
{
	struct source *source = context;
	struct jobs_reply said;

	source->acknowledging = false;
	if (!jobs_read_reply(reply->json, &said) || !said.ok)
		source->acknowledged = 0;
}

/* On the tick only: the arbiter needs it just to delete old entries. */
static void acknowledge(struct source *source)
{
	if (!is_reachable(source) || !source->verified || source->acknowledging ||
	    source->acknowledged >= source->stored.number)
		return;
	source->acknowledging = true;
	source->acknowledged = source->stored.number;
	jobs_ask(source->journal->bus, source->arbiter,
		 &(struct jobs_request){ REQUEST_ACKNOWLEDGE,
					 .reader = *source->site ? CENTRE_READER : READER_NAME,
					 .number = source->stored.number },
		 on_acknowledged, source);
}

static void note_head(struct source *source, int64_t number)
{
	if (number > source->head)
		source->head = number;
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct journal *journal = context;

	TABLE_FOREACH(slot, &journal->sources) {
		struct source *source = slot->value;

		if (*source->site && clock_now_ms() >= source->poll_ms)
			note_head(source, source->queued.number + 1);
		catch_up(source);
		acknowledge(source);
	}
	timer_after(journal->tick, TICK_MS);
}

static void on_message(void *context, const struct bus_message *message)
{
	struct error ignored;
	json_t *body = json_parse(message->payload, message->length, &ignored);
	struct journal_news news;
	char site[NAME_SIZE];

	site_of_topic(message->topic, site);
	bus_read_json(message->topic, body, 0, journal_news_shape, &news);

	const json_t *entries = news.entries;
	struct source *source = source_at(context, site, news.journal);

	if (source) {
		TEXT_SET(source->arbiter, "%s",
			 message->orphaned ? "" : site_route(site, news.arbiter, "").to);
		if (message->retained)
			source->verified = false;
		note_head(source, news.number);
		note_head(source,
			  mark_of(json_array_get(entries, json_array_size(entries) - 1)).number);
		if (source->verified && !source->failing)
			take_entries(source, entries);
		if (!source->failing)
			catch_up(source);
	}
	json_decref(body);
}

/* Whether a page holds the last entry that we have, or starts a journal of which we have nothing.
 */
static bool continues(struct source *source, const json_t *entries)
{
	int64_t first = mark_of(json_array_get(entries, 0)).number;
	const json_t *shared = first > 0 && first <= source->queued.number
				       ? json_array_get(entries, source->queued.number - first)
				       : NULL;

	if (!shared)
		return first == 1 && !source->queued.number;
	if (mark_of(shared).time_ms == source->queued.time_ms)
		return true;
	source->verified &= !source->queued.time_ms;
	return false;
}

static void wait_for(struct source *source, int64_t number, journal_waiter *waiter, void *context)
{
	struct journal *journal = source->journal;
	bool stored = number <= source->stored.number;

	if (stored || !journal->bus || source->failing || history_cannot_write(journal->history)) {
		waiter(context, stored);
		return;
	}
	waits_add(source->waits, number, waiter, context);
	note_head(source, number);
	history_flush(journal->history);
}

static void answer_page(void *call, bool done)
{
	bus_answer_json(call, json_pack("{sb}", "ok", done));
}

/* A page that does not follow our last entry is dropped: the site keeps all that we have not
 * acknowledged. */
static void on_page(void *context, struct bus_call *call)
{
	const char *site = site_of_client(call->verb);
	struct error ignored;
	json_t *json = json_parse(call->payload, call->length, &ignored);
	struct jobs_reply page;

	jobs_read_reply(json, &page);

	const json_t *entries = page.entries;
	struct source *source =
		site_name_is_valid(site) ? source_at(context, site, page.journal) : NULL;
	bool fits = source && continues(source, entries);

	if (fits && !has_room(source)) {
		answer_page(call, false);
	} else if (fits) {
		take_entries(source, entries);
		source->poll_ms = clock_now_ms() + POLL_MS;
		wait_for(source, source->queued.number, answer_page, call);
	} else {
		if (source)
			source->poll_ms = 0;
		answer_page(call, true);
	}
	json_decref(json);
}

void journal_expect(struct journal *journal, const char *id, int64_t number)
{
	struct source *source = source_of(journal, id);

	if (source)
		expect(source, number);
}

struct joint_wait {
	size_t left;
	bool stored;
	journal_waiter *waiter;
	void *context;
};

static void on_source_stored(void *context, bool stored)
{
	struct joint_wait *wait = context;

	wait->stored &= stored;
	if (--wait->left)
		return;
	wait->waiter(wait->context, wait->stored);
	free(wait);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): its own count keeps `wait` until the last line */
void journal_wait(struct journal *journal, journal_waiter *waiter, void *context)
{
	struct joint_wait *wait = NEW(struct joint_wait);

	*wait = (struct joint_wait){ 1, true, waiter, context };
	TABLE_FOREACH(slot, &journal->sources) {
		struct source *source = slot->value;

		/* Entries that are overdue, as from a site that is cut off, hold up no more reads.
		 */
		if (clock_now_ms() - source->expected_ms < JOURNAL_WAIT_MS) {
			wait->left++;
			wait_for(source, source->expected, on_source_stored, wait);
		} else if (MIN(source->expected, source->head) > source->stored.number) {
			wait->stored = false;
		}
	}
	on_source_stored(wait, true);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

struct replay {
	struct journal *journal;
	struct source *source;
	json_t *entries;
};

/* Begins with our last entry, to show that it is the same journal. */
static void read_jobd_file(struct db_session *session, void *context)
{
	struct replay *replay = context;

	db_script(session, "PRAGMA busy_timeout = 1000");

	sqlite3_stmt *row = db_query(session, JOURNAL_SQL_ID, NULL);

	if (!db_next(session, row) ||
	    !(replay->source = source_of(replay->journal, db_column_text(row, 0))))
		return;
	row = db_query(
		session, JOURNAL_SQL_AFTER,
		DB_VALUES(DB_INT(replay->source->stored.number - 1), DB_INT(BACKLOG_MAX + 1)));
	while (db_next(session, row))
		json_array_append_new(replay->entries, db_column_json(row, 0));
}

void journal_replay(struct journal *journal, const char *dir)
{
	struct replay replay = { journal, .entries = json_array() };
	char *path = xasprintf("%s/jobd.db", dir);
	struct error error;
	struct stat file;

	if (stat(path, &file) == 0 && file.st_size > 1) {
		struct db *db =
			db_open_foreign(journal->base, path, read_jobd_file, &replay, &error);

		if (!db)
			log_warning("the history will catch up only when jobd is there: %s",
				    error.text);
		db_close(db);
	}

	struct source *source = replay.source;

	if (source && (!source->stored.time_ms || continues(source, replay.entries))) {
		TEXT_SET(source->arbiter, "%s", JOBS_LOCAL_ARBITER);
		take_entries(source, replay.entries);
	}
	json_decref(replay.entries);
	free(path);
}

static void load_sources(struct db_session *session, void *context)
{
	sqlite3_stmt *row = db_query(session,
				     "SELECT id, number, time_ms,"
				     " (SELECT max(number) FROM activity WHERE activity.journal = "
				     "journal.id) FROM journal",
				     NULL);

	while (db_next(session, row)) {
		struct source *source = source_of(context, db_column_text(row, 0));

		if (!source)
			continue;
		source->stored = source->queued =
			(struct journal_mark){ sqlite3_column_int64(row, 1),
					       sqlite3_column_int64(row, 2) };
		source->highest = sqlite3_column_int64(row, 3);
	}
}

struct journal *journal_open(struct event_base *base, const char *dir, struct db *db,
			     struct history *history, struct error *error)
{
	const struct bus_options options = { dir, JOURNAL_KEEPER, "api", .quiet = true };
	struct journal *journal = NEW(struct journal);

	journal->base = base;
	if (!db_run_now(db, load_sources, journal, error)) {
		journal_free(journal);
		return NULL;
	}
	journal->history = history;
	journal->bus = bus_open(base, &options);
	bus_subscribe(journal->bus, "jobd.*.head", on_message, journal);
	bus_subscribe(journal->bus, "jobd.*.entries", on_message, journal);
	bus_subscribe(journal->bus, SITE_PREFIX "*.jobd.*.head", on_message, journal);
	bus_serve(journal->bus, NULL, on_page, journal);
	journal->tick = must(evtimer_new(base, on_tick, journal));
	timer_after(journal->tick, TICK_MS);
	return journal;
}

void journal_stop(struct journal *journal)
{
	bus_close(journal->bus);
	journal->bus = NULL;
	event_free(journal->tick);
	TABLE_FOREACH(slot, &journal->sources)
		waits_end_all(((struct source *)slot->value)->waits);
}

static void source_free(void *pointer)
{
	struct source *source = pointer;

	waits_free(source->waits);
	free(source);
}

void journal_free(struct journal *journal)
{
	table_clear(&journal->sources, source_free);
	free(journal);
}

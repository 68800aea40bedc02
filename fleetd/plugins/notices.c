/* Sends stop notices to plugins, and retries those that fail. */
#include "fleetd/plugins/notices.h"

#include "libcommon/base/backoff.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/table.h"
#include "libcommon/daemon/log.h"
#include "libcommon/vehicle/command.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum {
	NOTICE_TIMEOUT_MS = 10000,
	FIRST_PAUSE_MS = 500,
	LONGEST_PAUSE_MS = 30000,
	GIVE_UP_MS = 600000,
	OVERDUE_MS = 1000,
	MAX_NOTICES = 4096,
};

struct notices {
	struct event_base *base;
	struct plugins *plugins;
	struct history *history;
	struct table by_job;
};

struct notice {
	struct notices *notices;
	char plugin[NAME_SIZE], job_id[JOB_ID_SIZE];
	char vehicle[NAME_SIZE]; /* or "" */
	char *body;
	struct event *timer;
	int64_t began_ms;
	uint64_t tries;
	bool failed;
	bool repeat; /* asked for again since this try began */
};

static void free_notice(void *value)
{
	struct notice *notice = value;

	event_free(notice->timer);
	free(notice->body);
	free(notice);
}

static void finish(struct notice *notice)
{
	history_forget_notice(notice->notices->history, notice->job_id);
	free_notice(table_remove(&notice->notices->by_job, notice->job_id));
}

static void on_response(const struct http_response *response, void *context)
{
	struct notice *notice = context;
	/* 401 and 403 come from a plugin that has yet to learn a restarted fleetd's key. */
	bool heard = response->outcome == HTTP_ANSWERED && response->status < 500 &&
		     response->status != 401 && response->status != 403;

	notice->failed = !heard;
	if (notice->repeat || (!heard && clock_now_ms() - notice->began_ms < GIVE_UP_MS)) {
		int64_t pause_ms = backoff_ms(FIRST_PAUSE_MS, LONGEST_PAUSE_MS, notice->tries++);

		timer_after(notice->timer, heard ? 0 : pause_ms);
		return;
	}
	if (!heard)
		log_warning("could not tell the plugin %s that job %s has ended", notice->plugin,
			    notice->job_id);
	finish(notice);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct notice *notice = context;
	const struct plugin *plugin = plugins_find(notice->notices->plugins, notice->plugin);
	char target[sizeof("/jobs//stopped") + JOB_ID_SIZE];
	const struct http_call_options options = {
		.method = HTTP_POST,
		.target = target,
		.body = notice->body,
		.length = strlen(notice->body),
		.timeout_ms = NOTICE_TIMEOUT_MS,
	};

	TEXT_SET(target, "/jobs/%s/stopped", notice->job_id);
	notice->repeat = false;
	if (plugin && !plugin_is_only_onboard(plugin))
		plugins_call(notice->notices->plugins, plugin, NULL, &options, on_response, notice);
	else
		finish(notice);
}

static void add(struct notices *notices, const char *plugin_id, const char *vehicle,
		const char *job_id, const char *reason)
{
	struct notice *notice = table_get(&notices->by_job, job_id);

	if (notice)
		notice->repeat = true;
	if (notice || strlen(job_id) >= JOB_ID_SIZE)
		return;
	if (notices->by_job.count >= MAX_NOTICES) {
		log_warning("too many stop notices wait: dropped that of job %s", job_id);
		return;
	}

	json_t *body = json_pack("{so}", "reason", json_foreign_text(reason));

	notice = NEW(struct notice);
	notice->notices = notices;
	notice->began_ms = clock_now_ms();
	TEXT_SET(notice->plugin, "%s", plugin_id);
	TEXT_SET(notice->vehicle, "%s", vehicle);
	notice->body = json_to_text(body);
	notice->timer = must(evtimer_new(notices->base, on_timer, notice));
	TEXT_SET(notice->job_id, "%s", job_id);
	table_put(&notices->by_job, job_id, notice);
	timer_after(notice->timer, 0);
	json_decref(body);
}

void notices_send(struct notices *notices, const char *plugin_id, const char *job_id,
		  const char *reason)
{
	add(notices, plugin_id, "", job_id, reason);
}

void notices_hear_entry(void *context, const json_t *entry)
{
	const json_t *job = json_object_get(entry, "job");

	if (json_get_bool(entry, "notify"))
		add(context, json_get_text(job, "plugin"), json_get_text(job, "drone"),
		    json_get_text(job, "id"), json_get_text(job, "reason"));
}

bool notices_are_overdue(struct notices *notices, const char *plugin_id, const char *vehicle)
{
	bool overdue = false;

	TABLE_FOREACH(slot, &notices->by_job) {
		const struct notice *notice = slot->value;

		if (strcmp(notice->plugin, plugin_id) != 0 ||
		    strcmp(notice->vehicle, vehicle) != 0 ||
		    (!notice->failed && clock_now_ms() - notice->began_ms < OVERDUE_MS))
			continue;
		overdue = true;
		if (evtimer_pending(notice->timer, NULL))
			timer_after(notice->timer, 0);
	}
	return overdue;
}

static void load(struct db_session *session, void *notices)
{
	sqlite3_stmt *row =
		db_query(session, "SELECT plugin, vehicle, job_id, reason FROM notice", NULL);

	while (db_next(session, row))
		add(notices, db_column_text(row, 0), db_column_text(row, 1), db_column_text(row, 2),
		    db_column_text(row, 3));
}

struct notices *notices_open(struct event_base *base, struct plugins *plugins, struct db *db,
			     struct history *history, struct error *error)
{
	struct notices *notices = NEW(struct notices);

	*notices = (struct notices){ .base = base, .plugins = plugins, .history = history };
	if (db_run_now(db, load, notices, error))
		return notices;
	notices_free(notices);
	return NULL;
}

void notices_free(struct notices *notices)
{
	table_clear(&notices->by_job, free_notice);
	free(notices);
}

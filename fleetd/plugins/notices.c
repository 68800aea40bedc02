#include "fleetd/plugins/notices.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/table.h"
#include "libcommon/daemon/log.h"
#include "libcommon/vehicle/command.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum {
	NOTICE_TIMEOUT_MS = 10000,
	FIRST_PAUSE_MS = 500, /* doubled after each try */
	MAX_TRIES = 7,
	MAX_NOTICES = 4096,
};

struct notices {
	struct event_base *base;
	struct plugins *plugins;
	struct table by_job;
};

struct notice {
	struct notices *notices;
	const struct plugin *plugin;
	char job_id[JOB_ID_SIZE];
	char *body;
	struct event *timer;
	int tries;
	bool repeat; /* asked for again since this try began */
};

static void free_notice(void *value)
{
	struct notice *notice = value;

	event_free(notice->timer);
	free(notice->body);
	free(notice);
}

static void on_response(const struct http_response *response, void *context)
{
	struct notice *notice = context;
	/* 401 and 403 come from a plugin that has yet to learn a restarted fleetd's key. */
	bool heard = response->outcome == HTTP_ANSWERED && response->status < 500 &&
		     response->status != 401 && response->status != 403;

	if (notice->repeat || (!heard && notice->tries < MAX_TRIES)) {
		timer_after(notice->timer, heard ? 0 : FIRST_PAUSE_MS << (notice->tries - 1));
		return;
	}
	if (!heard)
		log_warning("could not tell the plugin %s that job %s has ended",
			    notice->plugin->id, notice->job_id);
	free_notice(table_remove(&notice->notices->by_job, notice->job_id));
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct notice *notice = context;
	char target[sizeof("/jobs//stopped") + JOB_ID_SIZE];
	const struct http_call_options options = {
		.method = HTTP_POST,
		.target = target,
		.body = notice->body,
		.length = strlen(notice->body),
		.timeout_ms = NOTICE_TIMEOUT_MS,
	};

	TEXT_SET(target, "/jobs/%s/stopped", notice->job_id);
	notice->tries++;
	notice->repeat = false;
	plugins_call(notice->notices->plugins, notice->plugin, NULL, &options, on_response, notice);
}

void notices_send(struct notices *notices, const char *plugin_id, const char *job_id,
		  const char *reason)
{
	const struct plugin *plugin = plugins_find(notices->plugins, plugin_id);
	struct notice *notice = table_get(&notices->by_job, job_id);

	if (notice)
		notice->repeat = true;
	if (notice || !plugin || strlen(job_id) >= JOB_ID_SIZE)
		return;
	if (notices->by_job.count >= MAX_NOTICES) {
		log_warning("too many stop notices wait: dropped that of job %s", job_id);
		return;
	}

	json_t *body = json_pack("{so}", "reason", json_foreign_text(reason));

	notice = NEW(struct notice);
	notice->notices = notices;
	notice->plugin = plugin;
	notice->body = json_to_text(body);
	notice->timer = must(evtimer_new(notices->base, on_timer, notice));
	TEXT_SET(notice->job_id, "%s", job_id);
	table_put(&notices->by_job, job_id, notice);
	timer_after(notice->timer, 0);
	json_decref(body);
}

void notices_hear_entry(void *context, const json_t *entry)
{
	const json_t *job = json_object_get(entry, "job");

	if (json_get_bool(entry, "notify"))
		notices_send(context, json_get_text(job, "plugin"), json_get_text(job, "id"),
			     json_get_text(job, "reason"));
}

struct notices *notices_new(struct event_base *base, struct plugins *plugins)
{
	struct notices *notices = NEW(struct notices);

	notices->base = base;
	notices->plugins = plugins;
	return notices;
}

void notices_free(struct notices *notices)
{
	table_clear(&notices->by_job, free_notice);
	free(notices);
}

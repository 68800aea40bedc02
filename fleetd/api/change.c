/* Queues an admin's changes, and checks, stores and applies one at a time. */
#include "fleetd/api/change.h"

#include "fleetd/fleet/fleet.h"
#include "fleetd/store/history.h"

#include <stdlib.h>
#include <string.h>

/* The connection limit bounds this queue, since each change keeps its request open. */
static STAILQ_HEAD(, change) waiting = STAILQ_HEAD_INITIALIZER(waiting);

static void run_waiting(struct fleetd *fleetd);

static void change_free(struct change *change)
{
	json_decref(change->manifest);
	json_decref(change->reply);
	explicit_bzero(&change->token, sizeof(change->token));
	free(change);
}

void change_answer(struct change *change)
{
	if (*change->token.text)
		json_object_set_new(change->reply, "token", json_string(change->token.text));
	http_reply_json(change->request, 200, json_incref(change->reply));
	change_free(change);
}

static void on_released(void *context, const struct fleet_answer *answer UNUSED)
{
	struct change *change = context;

	if (--change->awaited == 0)
		change_answer(change);
}

/* Each release names the expected controller, so that it cannot affect one who took control
 * since. */
void change_release_and_answer(struct change *change)
{
	struct fleet *fleet = change->fleetd->fleet;
	const char *name = change->subject.name;

	change->awaited = 1;
	for (size_t i = 0; i < fleet_size(fleet); i++) {
		const struct drone *drone = fleet_at(fleet, i);

		if (strcmp(drone->control.controller, name) != 0 ||
		    (change->keeps_sites && scope_has(change->subject.sites, drone->site)))
			continue;

		const struct jobs_request release = { REQUEST_RELEASE,	    change->by,
						      .role = CALLER_ADMIN, .vehicle = drone->name,
						      .force = true,	    .of = name };

		change->awaited++;
		fleet_ask(fleet, drone_arbiter(drone), release, on_released, change);
	}
	on_released(change, NULL);
}

void change_store_operator(struct db_session *session, void *context)
{
	const struct change *change = context;
	const struct caller *subject = &change->subject;

	db_run(session,
	       "INSERT INTO operator (name, role, plugin, token_sha256, created_by, sites)"
	       " VALUES (?, ?, nullif(?, ''), ?, ?, ?) ON CONFLICT (name) DO UPDATE"
	       " SET token_sha256 = excluded.token_sha256, token_issued = excluded.token_issued",
	       DB_VALUES(DB_TEXT(subject->name), DB_TEXT(caller_role_names[subject->role]),
			 DB_TEXT(subject->plugin), DB_TEXT(change->token.hash), DB_TEXT(change->by),
			 DB_TEXT(subject->sites)));
}

static void on_stored(void *context, const struct error *error)
{
	struct change *change = context;
	struct fleetd *fleetd = change->fleetd;

	if (error) {
		if (change->kind->abandon)
			change->kind->abandon(change);
		http_reply_error(change->request, 503, "not done: %s", error->text);
		change_free(change);
	} else {
		change->kind->apply(change);
	}
	fleetd->changing = false;
	run_waiting(fleetd);
}

static void store(struct change *change)
{
	const struct caller *subject = &change->subject;
	json_t *args = json_pack("{ss ss ss* so*}", "name", subject->name, "role",
				 caller_role_names[subject->role], "plugin",
				 *subject->plugin ? subject->plugin : NULL, "sites",
				 scope_to_json(subject->sites));
	const struct activity activity = { change->by, .command = change->kind->action,
					   .message = change->message, .args = args, .ok = true };

	change->fleetd->changing = true;
	history_log_change(change->fleetd->history, &activity, change->kind->store, on_stored,
			   change);
	json_decref(args);
}

/* The guard runs again, because an earlier change may have taken the caller's right. */
static void run(struct change *change)
{
	struct error error;

	if (auth_guard(change->request, ACCESS_ADMIN, change->fleetd)) {
		int status = change->kind->check(change, &error);

		if (status == 200) {
			store(change);
			return;
		}
		auth_refuse(change->fleetd, change->request, status, NULL, change->kind->action,
			    NULL, "%s", error.text);
	}
	change_free(change);
}

static void run_waiting(struct fleetd *fleetd)
{
	while (!fleetd->changing && !STAILQ_EMPTY(&waiting)) {
		struct change *change = STAILQ_FIRST(&waiting);

		STAILQ_REMOVE_HEAD(&waiting, queued);
		run(change);
	}
}

void change_begin(struct fleetd *fleetd, struct http_request *request,
		  const struct change_kind *kind)
{
	if (fleetd->changing && history_cannot_write(fleetd->history)) {
		http_reply_error(request, 503,
				 "not done: an earlier change still waits for the disk");
		return;
	}

	struct change *change = NEW(struct change);

	*change = (struct change){ .fleetd = fleetd, .request = request, .kind = kind };
	TEXT_SET(change->by, "%s", auth_caller(request)->name);
	STAILQ_INSERT_TAIL(&waiting, change, queued);
	run_waiting(fleetd);
}

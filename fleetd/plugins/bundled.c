/* Watches the folder of bundled plugins, and registers what it finds. */
#include "fleetd/plugins/bundled.h"

#include "fleetd/fleet/fleet.h"
#include "fleetd/plugins/manifest.h"
#include "fleetd/plugins/plugins.h"
#include "fleetd/store/tokens.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"
#include "libcommon/db/db.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum { SCAN_EVERY_MS = 500 };

struct bundled {
	struct fleetd *fleetd;
	char *folder;
	struct event *timer;
	json_t *wanted, *in_force; /* manifests by id */
	json_t *complaints;	   /* the last one logged for each id */

	/* A scan's own while it runs. */
	json_t *stamps, *found;
};

bool plugin_is_idle(const struct fleetd *fleetd, const char *id, struct error *error)
{
	if (!fleet_knows_jobs(fleetd->fleet))
		return FAIL(error, "whether %s has a job is unknown: jobd is away", id);
	for (size_t i = 0; i < fleet_size(fleetd->fleet); i++) {
		const struct drone *drone = fleet_at(fleetd->fleet, i);

		if (drone_job_is_ours(drone) &&
		    strcmp(json_get_text(drone_job(drone), "plugin"), id) == 0)
			return FAIL(error, "%s has a job on %s", id, drone->name);
	}
	return true;
}

/* A plugin with an active job is not removed, even if its manifest is unreadable for a moment while
 * an editor saves it. */
static bool replace(struct bundled *bundled, const char *id, json_t *manifest, struct error *error)
{
	struct fleetd *fleetd = bundled->fleetd;
	const struct plugin *plugin = plugins_find(fleetd->plugins, id);
	const char *operator_name = json_get_text(manifest, "operator");
	const json_t *before = json_object_get(bundled->in_force, id);
	bool same_operator = strcmp(json_get_text(before, "operator"), operator_name) == 0;

	if (plugin && !same_operator && bundled->timer && !plugin_is_idle(fleetd, id, error))
		return false;
	if (manifest && !tokens_ensure_plugin(fleetd->tokens, id, operator_name, error))
		return false;
	if (!manifest)
		tokens_drop_bundled(fleetd->tokens, id);
	plugins_set(fleetd->plugins, id, PLUGIN_BUNDLED, manifest);
	if (bundled->timer)
		log_info("%s the bundled plugin %s", manifest ? "took up" : "dropped", id);
	return true;
}

static void settle(struct bundled *bundled, const char *id)
{
	json_t *manifest = json_object_get(bundled->wanted, id);
	struct error error;

	if (json_equal(manifest, json_object_get(bundled->in_force, id)))
		return;
	if (!replace(bundled, id, manifest, &error)) {
		if (strcmp(json_get_text(bundled->complaints, id), error.text) != 0)
			log_error("the change to the plugin %s has to wait: %s", id, error.text);
		json_object_set_new(bundled->complaints, id, json_foreign_text(error.text));
		return;
	}
	json_object_del(bundled->complaints, id);
	if (manifest)
		json_object_set(bundled->in_force, id, manifest);
	else
		json_object_del(bundled->in_force, id);
}

static void settle_all(struct bundled *bundled)
{
	const char *id;
	json_t *manifest;
	void *next;

	json_object_foreach_safe(bundled->in_force, next, id, manifest)
		if (!json_object_get(bundled->wanted, id))
			settle(bundled, id);
	json_object_foreach(bundled->wanted, id, manifest)
		settle(bundled, id);
}

/* On fleet.db's reading thread, so that no disk holds up the loop. */
static void scan(struct db_session *session UNUSED, void *context)
{
	struct bundled *bundled = context;
	json_t *stamps = manifest_stamps(bundled->folder), *manifest;
	bool changed = !json_equal(stamps, bundled->stamps);
	struct error repeated_on_the_loop;
	const char *id;
	size_t faults;

	json_decref(bundled->stamps);
	bundled->stamps = stamps;
	if (!changed)
		return;
	bundled->found = manifest_read_all(bundled->folder, &faults);
	json_object_foreach(bundled->found, id, manifest)
		tokens_make_plugin_file(bundled->fleetd->dir, id, &repeated_on_the_loop);
}

static void on_scanned(void *context, const struct error *error UNUSED)
{
	struct bundled *bundled = context;

	if (bundled->found) {
		json_decref(bundled->wanted);
		bundled->wanted = bundled->found;
		bundled->found = NULL;
	}
	if (!bundled->fleetd->changing)
		settle_all(bundled);
	timer_after(bundled->timer, SCAN_EVERY_MS);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct bundled *bundled = context;
	struct error error;

	if (!db_read(bundled->fleetd->db, scan, on_scanned, bundled, &error))
		on_scanned(bundled, &error);
}

struct bundled *bundled_new(struct fleetd *fleetd, const char *folder, json_t *manifests)
{
	struct bundled *bundled = NEW(struct bundled);

	*bundled = (struct bundled){ .fleetd = fleetd,
				     .wanted = json_incref(manifests),
				     .in_force = json_object(),
				     .complaints = json_object() };
	settle_all(bundled);
	bundled->timer = must(evtimer_new(fleetd->base, on_timer, bundled));
	if (folder) {
		bundled->folder = xstrdup(folder);
		timer_after(bundled->timer, SCAN_EVERY_MS);
	}
	return bundled;
}

void bundled_free(struct bundled *bundled)
{
	event_free(bundled->timer);
	json_decref(bundled->wanted);
	json_decref(bundled->in_force);
	json_decref(bundled->complaints);
	json_decref(bundled->stamps);
	free(bundled->folder);
	free(bundled);
}

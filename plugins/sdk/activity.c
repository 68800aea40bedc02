#include "plugins/sdk/activity.h"

#include "plugins/sdk/service.h"

#include <stdlib.h>

#define SHELF "sdk.unlogged"

enum { MAX_WAITING = 10000, MAX_PER_ROUND = 50 };

void muster_record(struct muster *muster, struct muster_entry entry, const char *format, ...)
{
	char text[512], key[24];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	log_info("%s", text);

	json_t *body = json_pack("{ss so sb so so so so*}", "kind", entry.kind, "message",
				 json_foreign_text(text), "ok", !entry.refused, "drone",
				 json_text_or_null(entry.drone ?: ""), "site",
				 json_text_or_null(entry.site ?: ""), "job_id",
				 json_text_or_null(entry.job ?: ""), "args", entry.args);

	TEXT_SET(key, "%08x%08x", arc4random(), arc4random());
	if (archive_count(muster->archive, SHELF) >= MAX_WAITING ||
	    !archive_put(muster->archive, SHELF, key, body, ARCHIVE_NO_WAIT)) {
		log_error("that is not in the activity log: it could not be kept for fleetd");
	} else {
		muster->all_logged = false;
		announcer_hurry(muster->announcer);
	}
	json_decref(body);
}

/* An entry that fleetd calls malformed would block all later ones, so it counts as dealt with. */
static bool send_entry(struct muster *muster, const char *key, json_t *body)
{
	const struct fleet_request request = { HTTP_POST, "/me/log", body,
					       .timeout_ms = PLUGIN_API_QUICK_MS };
	struct fleet_reply reply;
	bool stored = plugin_api_call(muster->api, &request, &reply);

	json_decref(reply.json);
	if (reply.status == 422)
		log_error("fleetd refuses an entry for its log: %s", reply.error.text);
	return (stored || reply.status == 422) &&
	       archive_put(muster->archive, SHELF, key, NULL, ARCHIVE_NO_WAIT);
}

bool activity_send(struct muster *muster)
{
	if (atomic_exchange(&muster->all_logged, true))
		return false;

	json_t *waiting = archive_get(muster->archive, SHELF, NULL), *body;
	const char *key;
	size_t sent = 0;

	json_object_foreach(waiting, key, body) {
		if (sent == MAX_PER_ROUND || !send_entry(muster, key, body))
			break;
		sent++;
	}
	if (sent < json_object_size(waiting))
		muster->all_logged = false;
	json_decref(waiting);
	return sent == MAX_PER_ROUND;
}

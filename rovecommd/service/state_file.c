/* Reads and writes rover.NAME.json. */
#include "rovecommd/service/state_file.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/json.h"
#include "libcommon/daemon/log.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { VERSION = 1, MAX_BYTES = 4096, HOME_KEEPS_MS = 4 * 3600000, REFRESH_MS = 600000 };
enum { RETRY_MS = 2000 };

#define SAME_SITE_M 3000.0
#define SAME_SPOT_M 25.0

struct saved_state state_file_open(struct state_file *state_file, struct event_base *base,
				   const char *dir, const char *name)
{
	struct error error;

	*state_file =
		(struct state_file){ .path = xasprintf("%s/rover.%s.json", dir, name),
				     .saver = saver_new(base),
				     .kept = { .home = { NAN, NAN }, .parked = { NAN, NAN } } };
	if (access(state_file->path, F_OK) != 0)
		return state_file->kept;

	json_t *json = json_parse_file(state_file->path, MAX_BYTES, &error);

	if (!json)
		log_fatal("%s", error.text);
	if (json_get_integer(json, "version") != VERSION)
		log_fatal("%s: not of version %d", state_file->path, VERSION);
	state_file->kept.killed = json_get_bool(json, "killed");
	state_file->kept.used_ms = json_get_integer(json, "at_ms");
	state_file->kept.home =
		(struct geo_point){ json_get_number(json, "lat"), json_get_number(json, "lon") };
	state_file->kept.parked = (struct geo_point){ json_get_number(json, "parked_lat"),
						      json_get_number(json, "parked_lon") };
	json_decref(json);
	return state_file->kept;
}

bool state_file_home_is_valid(const struct state_file *state_file, struct geo_point found,
			      int64_t wall_ms)
{
	const struct saved_state *kept = &state_file->kept;
	bool was_carried = geo_distance(kept->parked, found) > SAME_SPOT_M;

	return geo_distance(kept->home, found) <= SAME_SITE_M &&
	       !(was_carried && wall_ms - kept->used_ms >= HOME_KEEPS_MS);
}

static void on_written(void *context, const struct error *error)
{
	struct state_file *state_file = context;

	if (error && !state_file->failed)
		log_error("cannot keep the home and the kill, and will try again: %s", error->text);
	state_file->writing = false;
	state_file->failed = error;
}

static bool is_outdated(const struct state_file *state_file, const struct saved_state *now)
{
	const struct saved_state *kept = &state_file->kept;

	if (now->killed != kept->killed)
		return true;
	return geo_is_valid(now->home) &&
	       (now->home.lat != kept->home.lat || now->home.lon != kept->home.lon ||
		geo_is_valid(now->parked) != geo_is_valid(kept->parked) ||
		geo_distance(now->parked, kept->parked) > SAME_SPOT_M / 2 ||
		llabs(now->used_ms - kept->used_ms) > REFRESH_MS);
}

void state_file_save(struct state_file *state_file, const struct saved_state *now, int64_t now_ms)
{
	struct error error;
	bool retries = state_file->failed && now_ms - state_file->tried_ms >= RETRY_MS;

	if (state_file->writing || !(retries || is_outdated(state_file, now)))
		return;
	state_file->tried_ms = now_ms;
	state_file->kept = *now;

	json_t *json =
		json_pack("{si sI so so so so sb}", "version", VERSION, "at_ms",
			  (json_int_t)now->used_ms, "lat", json_number_or_null(now->home.lat),
			  "lon", json_number_or_null(now->home.lon), "parked_lat",
			  json_number_or_null(now->parked.lat), "parked_lon",
			  json_number_or_null(now->parked.lon), "killed", now->killed);

	state_file->writing = saver_put(state_file->saver, state_file->path, json_to_text(json),
					on_written, state_file, &error);
	json_decref(json);
}

void state_file_close(struct state_file *state_file, const struct saved_state *now)
{
	saver_drain(state_file->saver);
	state_file_save(state_file, now, NEVER);
	saver_free(state_file->saver);
	free(state_file->path);
}

/* Reads and writes rover.NAME.json. */
#include "rovecommd/station/memory.h"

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

struct remembered memory_open(struct memory *memory, struct event_base *base, const char *dir,
			      const char *name)
{
	struct error error;

	*memory = (struct memory){ .path = xasprintf("%s/rover.%s.json", dir, name),
				   .saver = saver_new(base),
				   .kept = { .home = { NAN, NAN }, .parked = { NAN, NAN } } };
	if (access(memory->path, F_OK) != 0)
		return memory->kept;

	json_t *json = json_parse_file(memory->path, MAX_BYTES, &error);

	if (!json)
		log_fatal("%s", error.text);
	if (json_get_integer(json, "version") != VERSION)
		log_fatal("%s: not of version %d", memory->path, VERSION);
	memory->kept.killed = json_get_bool(json, "killed");
	memory->kept.used_ms = json_get_integer(json, "at_ms");
	memory->kept.home =
		(struct geo_point){ json_get_number(json, "lat"), json_get_number(json, "lon") };
	memory->kept.parked = (struct geo_point){ json_get_number(json, "parked_lat"),
						  json_get_number(json, "parked_lon") };
	json_decref(json);
	return memory->kept;
}

bool memory_home_holds(const struct memory *memory, struct geo_point found, int64_t wall_ms)
{
	const struct remembered *kept = &memory->kept;
	bool was_carried = geo_distance(kept->parked, found) > SAME_SPOT_M;

	return geo_distance(kept->home, found) <= SAME_SITE_M &&
	       !(was_carried && wall_ms - kept->used_ms >= HOME_KEEPS_MS);
}

static void on_written(void *context, const struct error *error)
{
	struct memory *memory = context;

	if (error && !memory->failed)
		log_error("cannot keep the home and the kill, and will try again: %s", error->text);
	memory->writing = false;
	memory->failed = error;
}

static bool is_outdated(const struct memory *memory, const struct remembered *now)
{
	const struct remembered *kept = &memory->kept;

	if (now->killed != kept->killed)
		return true;
	return geo_is_valid(now->home) &&
	       (now->home.lat != kept->home.lat || now->home.lon != kept->home.lon ||
		geo_is_valid(now->parked) != geo_is_valid(kept->parked) ||
		geo_distance(now->parked, kept->parked) > SAME_SPOT_M / 2 ||
		llabs(now->used_ms - kept->used_ms) > REFRESH_MS);
}

void memory_keep(struct memory *memory, const struct remembered *now, int64_t now_ms)
{
	struct error error;
	bool retries = memory->failed && now_ms - memory->tried_ms >= RETRY_MS;

	if (memory->writing || !(retries || is_outdated(memory, now)))
		return;
	memory->tried_ms = now_ms;
	memory->kept = *now;

	json_t *json =
		json_pack("{si sI so so so so sb}", "version", VERSION, "at_ms",
			  (json_int_t)now->used_ms, "lat", json_number_or_null(now->home.lat),
			  "lon", json_number_or_null(now->home.lon), "parked_lat",
			  json_number_or_null(now->parked.lat), "parked_lon",
			  json_number_or_null(now->parked.lon), "killed", now->killed);

	memory->writing = saver_put(memory->saver, memory->path, json_to_text(json), on_written,
				    memory, &error);
	json_decref(json);
}

void memory_close(struct memory *memory, const struct remembered *now)
{
	saver_drain(memory->saver);
	memory_keep(memory, now, NEVER);
	saver_free(memory->saver);
	free(memory->path);
}

#include "rovecommd/station/memory.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/file.h"
#include "libcommon/base/json.h"
#include "libcommon/daemon/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VERSION = 1, MAX_BYTES = 4096, HOME_KEEPS_MS = 4 * 3600000, REFRESH_MS = 600000 };

struct remembered memory_open(struct memory *memory, const char *dir, const char *name)
{
	struct error error;

	*memory = (struct memory){ .path = xasprintf("%s/rover.%s.json", dir, name),
				   .kept.home = { NAN, NAN } };
	if (access(memory->path, F_OK) != 0)
		return memory->kept;

	json_t *json = json_parse_file(memory->path, MAX_BYTES, &error);

	if (!json)
		log_fatal("%s", error.text);
	if (json_get_integer(json, "version") != VERSION)
		log_fatal("%s: not of version %d", memory->path, VERSION);
	memory->kept.killed = json_get_bool(json, "killed");
	memory->kept_ms = json_get_integer(json, "at_ms");
	if (clock_wall_ms() - memory->kept_ms < HOME_KEEPS_MS)
		memory->kept.home = (struct geo_point){ json_get_number(json, "lat"),
							json_get_number(json, "lon") };
	json_decref(json);
	return memory->kept;
}

static void *write_file(void *context)
{
	const struct memory *memory = context;
	struct error error;

	if (!file_replace(memory->path, memory->text, strlen(memory->text), &error))
		log_error("cannot keep the home and the kill: %s", error.text);
	return NULL;
}

static bool is_outdated(const struct memory *memory, const struct remembered *now)
{
	const struct remembered *kept = &memory->kept;

	if (now->killed != kept->killed)
		return true;
	return geo_is_valid(now->home) &&
	       (now->home.lat != kept->home.lat || now->home.lon != kept->home.lon ||
		llabs(clock_wall_ms() - memory->kept_ms) > REFRESH_MS);
}

static void prepare(struct memory *memory, const struct remembered *now)
{
	memory->kept = *now;
	memory->kept_ms = clock_wall_ms();

	json_t *json =
		json_pack("{si sI so so sb}", "version", VERSION, "at_ms",
			  (json_int_t)memory->kept_ms, "lat", json_number_or_null(now->home.lat),
			  "lon", json_number_or_null(now->home.lon), "killed", now->killed);

	free(memory->text);
	memory->text = json_to_text(json);
	json_decref(json);
}

void memory_keep(struct memory *memory, const struct remembered *now)
{
	if (memory->writing && pthread_tryjoin_np(memory->writer, NULL) != 0)
		return;
	memory->writing = false;
	if (!is_outdated(memory, now))
		return;
	prepare(memory, now);
	memory->writing = pthread_create(&memory->writer, NULL, write_file, memory) == 0;
	if (!memory->writing)
		write_file(memory);
}

void memory_close(struct memory *memory, const struct remembered *now)
{
	if (memory->writing)
		pthread_join(memory->writer, NULL);
	if (is_outdated(memory, now)) {
		prepare(memory, now);
		write_file(memory);
	}
	free(memory->text);
	free(memory->path);
}

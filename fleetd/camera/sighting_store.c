/* Stores sightings and their counters in camera.db, and announces each new sighting. */
#include "fleetd/camera/camerad.h"
#include "libcommon/base/clock.h"
#include "libcommon/db/db.h"

#include <event2/event.h>
#include <math.h>
#include <stdlib.h>

static const char *const migrations[] = {
	"CREATE TABLE counter (vehicle TEXT PRIMARY KEY, number INTEGER NOT NULL) STRICT;"
	"CREATE TABLE sighting (vehicle TEXT NOT NULL, number INTEGER NOT NULL,"
	" frames INTEGER NOT NULL, label TEXT NOT NULL, score REAL NOT NULL, lat REAL NOT NULL,"
	" lon REAL NOT NULL, x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL,"
	" y2 REAL NOT NULL, first_ms INTEGER NOT NULL, last_ms INTEGER NOT NULL,"
	" PRIMARY KEY (vehicle, number)) STRICT;",
	NULL,
};

static const struct db_schema schema = { .application_id = 0x4d43414d, .migrations = migrations };

struct saving {
	struct camera *camera;
	int64_t known, last, wall_ms;
	struct event *hung_timer;
	size_t count;
	struct sighting sightings[];
};

static struct sighting sighting_of(sqlite3_stmt *row)
{
	struct sighting sighting = {
		.number = sqlite3_column_int64(row, 1),
		.frames = sqlite3_column_int64(row, 2),
		.score = sqlite3_column_double(row, 4),
		.ground = { sqlite3_column_double(row, 5), sqlite3_column_double(row, 6) },
		.box = { sqlite3_column_double(row, 7), sqlite3_column_double(row, 8),
			 sqlite3_column_double(row, 9), sqlite3_column_double(row, 10) },
		.first_ms = sqlite3_column_int64(row, 11),
		.last_ms = sqlite3_column_int64(row, 12),
	};

	json_t *label = json_foreign_text(db_column_text(row, 3));

	TEXT_SET(sighting.label, "%s", json_string_value(label));
	json_decref(label);
	return sighting;
}

static void load(struct db_session *session, void *camerad)
{
	sqlite3_stmt *row = db_query(session, "SELECT vehicle, number FROM counter", NULL);
	struct camera *camera;

	while (db_next(session, row))
		if ((camera = camera_named(camerad, db_column_text(row, 0))))
			camera->tracker.last_sighting = sqlite3_column_int64(row, 1);
	/* JSON has no infinite numbers, so a row with one would spoil the list. */
	row = db_query(session,
		       "SELECT * FROM sighting WHERE last_ms >= ?"
		       " AND abs(score) + abs(lat) + abs(lon) + abs(x1) + abs(y1) + abs(x2) + "
		       "abs(y2) < 1e99"
		       " ORDER BY number",
		       DB_VALUES(DB_INT(clock_wall_ms() - SIGHTING_KEPT_MS)));
	while (db_next(session, row)) {
		const struct sighting sighting = sighting_of(row);

		if ((camera = camera_named(camerad, db_column_text(row, 0))))
			tracker_add_sighting(&camera->tracker, &sighting);
	}
}

bool sighting_store_open(struct camerad *camerad, const char *dir, struct error *error)
{
	char *path = xasprintf("%s/camera.db", dir);

	camerad->db = db_open(camerad->base, path, &schema, error);
	free(path);
	return camerad->db && db_run_now(camerad->db, load, camerad, error);
}

static void store(struct db_session *session, void *context)
{
	const struct saving *saving = context;
	const struct db_value vehicle = DB_TEXT(saving->camera->name);

	db_run(session, "REPLACE INTO counter VALUES (?, ?)",
	       DB_VALUES(vehicle, DB_INT(saving->last)));
	db_run(session, "DELETE FROM sighting WHERE vehicle = ? AND last_ms < ?",
	       DB_VALUES(vehicle, DB_INT(saving->wall_ms - SIGHTING_KEPT_MS)));
	for (size_t i = 0; i < saving->count; i++) {
		const struct sighting *each = &saving->sightings[i];

		db_run(session,
		       "REPLACE INTO sighting VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		       DB_VALUES(vehicle, DB_INT(each->number), DB_INT(each->frames),
				 DB_TEXT(each->label), DB_REAL(each->score),
				 DB_REAL(each->ground.lat), DB_REAL(each->ground.lon),
				 DB_REAL(each->box.left), DB_REAL(each->box.top),
				 DB_REAL(each->box.right), DB_REAL(each->box.bottom),
				 DB_INT(each->first_ms), DB_INT(each->last_ms)));
	}
}

static void announce(const struct camera *camera, const struct sighting *sighting)
{
	bus_publish_json(camera->camerad->bus, "event.detected",
			 json_pack("{ss ss so so}", "operator", "detector", "drone", camera->name,
				   "message",
				   json_sprintf("%s (%.0f%%) at %.6f, %.6f", sighting->label,
						100 * sighting->score, sighting->ground.lat,
						sighting->ground.lon),
				   "sighting", camera_describe_sighting(camera, sighting)));
}

/* A full or hung disk is no reason to keep quiet about a person who was found. */
static void announce_new(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct saving *saving = context;

	for (size_t i = 0; i < saving->count; i++)
		if (saving->sightings[i].number > saving->known)
			announce(saving->camera, &saving->sightings[i]);
	saving->known = saving->last;
}

static void on_stored(void *context, const struct error *error)
{
	struct saving *saving = context;
	struct camerad *camerad = saving->camera->camerad;

	if (error && !camerad->cannot_store)
		log_error("sightings are not being stored: %s", error->text);
	camerad->cannot_store = error;
	announce_new(-1, 0, saving);
	event_free(saving->hung_timer);
	free(saving);
}

void sighting_store_save(struct camera *camera, int64_t known)
{
	struct tracker *tracker = &camera->tracker;
	struct saving *saving =
		xmalloc(sizeof(*saving) + tracker->sighting_count * sizeof(struct sighting));
	struct error error;

	*saving = (struct saving){ camera, known, tracker->last_sighting,
				   .wall_ms = clock_wall_ms() };
	for (size_t i = 0; i < tracker->sighting_count; i++) {
		if (tracker->sightings[i].changed)
			saving->sightings[saving->count++] = tracker->sightings[i];
		tracker->sightings[i].changed = false;
	}
	if (!saving->count) {
		free(saving);
		return;
	}
	saving->hung_timer = must(evtimer_new(camera->camerad->base, announce_new, saving));
	timer_after(saving->hung_timer, DB_HUNG_MS);
	if (!db_write(camera->camerad->db, store, on_stored, saving, &error))
		on_stored(saving, &error);
}

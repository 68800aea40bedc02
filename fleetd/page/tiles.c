#include "fleetd/page/tiles.h"

#include "fleetd/api/routes.h"
#include "libcommon/db/db.h"

#include <stdlib.h>
#include <string.h>

#define ORIGIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-.:/"

enum { SERVER_MAX_ZOOM = 19, DEEPEST_ZOOM = 30, MAX_TILE_BYTES = 4 << 20 };

struct tiles {
	struct db *db; /* NULL without a file */
	char origin[HTTP_AUTHORITY_SIZE + 8];
	json_t *description;
};

struct lookup {
	struct http_request *request;
	int64_t zoom, column, row;
	const char *type;
	struct http_blob *picture;
};

/* A file may mix formats, whatever its metadata says. NULL for what is no picture. */
static const char *picture_type(sqlite3_stmt *row)
{
	const char *bytes = sqlite3_column_blob(row, 0);
	int length = sqlite3_column_bytes(row, 0);

	if (length < 12 || length > MAX_TILE_BYTES)
		return NULL;
	if (memcmp(bytes, "\x89PNG", 4) == 0)
		return "image/png";
	if (memcmp(bytes, "\xff\xd8", 2) == 0)
		return "image/jpeg";
	return memcmp(bytes + 8, "WEBP", 4) == 0 ? "image/webp" : NULL;
}

static void describe_file(struct db_session *session, void *description)
{
	if (db_integer(session,
		       "SELECT count(*) FROM sqlite_schema WHERE name IN ('tiles', 'metadata')",
		       NULL) != 2)
		db_fail(session, "it is not an MBTiles file");

	sqlite3_stmt *row = db_query(session, "SELECT tile_data FROM tiles LIMIT 1", NULL);

	if (!db_next(session, row))
		db_fail(session, "it holds no tiles");
	else if (!picture_type(row))
		db_fail(session,
			"its tiles are not PNG, JPEG or WebP; vector tiles cannot be shown");

	json_object_set_new(
		description, "min_zoom",
		json_integer(db_integer(session, "SELECT zoom_level FROM tiles ORDER BY 1 LIMIT 1",
					NULL)));
	json_object_set_new(
		description, "max_zoom",
		json_integer(db_integer(
			session, "SELECT zoom_level FROM tiles ORDER BY 1 DESC LIMIT 1", NULL)));
	row = db_query(session, "SELECT value FROM metadata WHERE name = 'attribution'", NULL);
	if (db_next(session, row))
		json_object_set_new(description, "attribution",
				    json_foreign_text(db_column_text(row, 0)));
}

static bool use_file(struct tiles *tiles, struct event_base *base, const char *path,
		     struct error *error)
{
	tiles->description = json_pack("{ss}", "source", "file");
	tiles->db = db_open_foreign(base, path, describe_file, tiles->description, error);
	return tiles->db != NULL;
}

static bool check_template(const char *url, struct error *error)
{
	static const char *const known[] = { "{z}", "{x}", "{y}", "{-y}", NULL };

	for (const char *at = url; (at = strchr(at, '{')); at++) {
		char name[16];

		TEXT_SET(name, "%.*s", (int)strcspn(at, "}") + 1, at);
		if (text_index(known, name) < 0)
			return FAIL(error, "%s is not one of {z}, {x}, {y} and {-y}", name);
	}
	if (!strstr(url, "{z}") || !strstr(url, "{x}") || !strstr(url, "y}"))
		return FAIL(error, "a tile server's address needs {z}, {x} and {y}");
	return true;
}

static bool use_server(struct tiles *tiles, const char *url, struct error *error)
{
	const char *host = strstr(url, "://") + 3;
	struct http_url parts;

	TEXT_SET(tiles->origin, "%.*s", (int)(host - url + strcspn(host, "/?")), url);
	if (!check_template(url, error) || !http_url_parse(tiles->origin, &parts, error))
		return false;
	/* The origin goes into the page's content security policy, which knows no other hosts. */
	if (tiles->origin[strspn(tiles->origin, ORIGIN_CHARACTERS)])
		return FAIL(error, "a tile server's host must be a name or an IPv4 address");
	tiles->description =
		json_pack("{ss so si si}", "source", "server", "url", json_foreign_text(url),
			  "min_zoom", 0, "max_zoom", SERVER_MAX_ZOOM);
	return true;
}

struct tiles *tiles_open(struct event_base *base, const char *source, const char *credit,
			 struct error *error)
{
	struct tiles *tiles = NEW(struct tiles);

	if (!source) {
		tiles->description = json_pack("{ss}", "source", "none");
	} else if (strstr(source, "://") ? !use_server(tiles, source, error)
					 : !use_file(tiles, base, source, error)) {
		tiles_close(tiles);
		return NULL;
	}
	if (credit)
		json_object_set_new(tiles->description, "attribution", json_foreign_text(credit));
	return tiles;
}

void tiles_close(struct tiles *tiles)
{
	db_close(tiles->db);
	json_decref(tiles->description);
	free(tiles);
}

const char *tiles_origin(const struct tiles *tiles)
{
	return tiles->origin;
}

void api_map(struct http_request *request, void *context)
{
	http_reply_json(request, 200, json_incref(((struct fleetd *)context)->tiles->description));
}

static void find_tile(struct db_session *session, void *context)
{
	struct lookup *lookup = context;
	/* MBTiles counts rows from the south, and web maps from the north. */
	int64_t stored_row = (INT64_C(1) << lookup->zoom) - 1 - lookup->row;
	sqlite3_stmt *row = db_query(
		session,
		"SELECT tile_data FROM tiles WHERE (zoom_level, tile_column, tile_row) = (?, ?, ?)",
		DB_VALUES(DB_INT(lookup->zoom), DB_INT(lookup->column), DB_INT(stored_row)));

	lookup->type = db_next(session, row) ? picture_type(row) : NULL;
	if (!lookup->type)
		return;

	size_t length = sqlite3_column_bytes(row, 0);

	lookup->picture = http_blob_new(xmemdup(sqlite3_column_blob(row, 0), length), length);
}

static void answer(void *context, const struct error *error)
{
	struct lookup *lookup = context;

	if (error) {
		http_reply_error(lookup->request, 503, "%s", error->text);
	} else if (lookup->picture) {
		http_reply_header(lookup->request, "Cache-Control", "private, max-age=600");
		http_reply_blob(lookup->request, 200, lookup->type, lookup->picture);
	} else {
		http_reply_error(lookup->request, 404, "the map has no such tile");
	}
	http_blob_release(lookup->picture);
	free(lookup);
}

static bool read_part(const struct http_request *request, const char *name, int64_t below,
		      int64_t *out)
{
	return text_to_integer(http_request_param(request, name), out) && *out >= 0 && *out < below;
}

void api_map_tile(struct http_request *request, void *context)
{
	struct db *db = ((struct fleetd *)context)->tiles->db;
	struct lookup *lookup = NEW(struct lookup);
	struct error error;

	lookup->request = request;
	if (!db || !read_part(request, "z", DEEPEST_ZOOM + 1, &lookup->zoom) ||
	    !read_part(request, "x", INT64_C(1) << lookup->zoom, &lookup->column) ||
	    !read_part(request, "y", INT64_C(1) << lookup->zoom, &lookup->row))
		answer(lookup, NULL);
	else if (!db_read(db, find_tile, answer, lookup, &error))
		answer(lookup, &error);
}

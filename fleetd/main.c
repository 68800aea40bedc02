#include "fleetd/api/routes.h"
#include "fleetd/metrics/scrape.h"
#include "fleetd/page/files.h"
#include "fleetd/page/logins.h"
#include "fleetd/page/tiles.h"
#include "fleetd/plugins/bundled.h"
#include "fleetd/plugins/leases.h"
#include "fleetd/plugins/manifest.h"
#include "fleetd/plugins/notices.h"
#include "fleetd/store/journal.h"
#include "fleetd/store/schema.h"
#include "fleetd/stream/stream.h"
#include "libcommon/base/file.h"
#include "libcommon/daemon/daemon.h"
#include "libcommon/http/tls.h"

#include <event2/event.h>
#include <limits.h>
#include <netinet/in.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 1024 };

static void open_store(struct fleetd *fleetd)
{
	char *path = xasprintf("%s/fleet.db", fleetd->dir);
	struct error error;

	fleetd->db = db_open(fleetd->base, path, &fleet_schema, &error);
	free(path);
	if (!fleetd->db)
		log_fatal("%s", error.text);
	fleetd->tokens = tokens_open(fleetd->db, fleetd->dir, &error);
	if (!fleetd->tokens)
		log_fatal("%s", error.text);
	fleetd->history = history_open(fleetd->base, fleetd->db, &error);
	if (!fleetd->history)
		log_fatal("%s", error.text);
	fleetd->journal =
		journal_open(fleetd->base, fleetd->dir, fleetd->db, fleetd->history, &error);
	if (!fleetd->journal)
		log_fatal("%s", error.text);
}

/* NULL if none were installed with fleetd. */
static const char *shared_plugins(char out[PATH_MAX])
{
	char *folder = file_shared_path("plugins");

	text_format(out, PATH_MAX, "%s", folder);
	free(folder);
	return access(out, F_OK) == 0 ? out : NULL;
}

/* A bad manifest must not keep the API from a fleet in the air, so only --check fails. */
static json_t *read_manifests(const char *folder, bool check_only)
{
	size_t faults = 0;
	json_t *manifests = folder ? manifest_read_all(folder, &faults) : json_object();

	if (faults && check_only)
		log_fatal("%zu of the plugins cannot be used", faults);
	return manifests;
}

static void open_fleet(struct fleetd *fleetd, const char *plugin_folder, json_t *manifests)
{
	struct error error;

	fleetd->fleet = fleet_new(fleetd->base, fleetd->dir, fleetd->journal, fleetd->history);
	fleetd->stream = stream_open(fleetd);
	fleetd->plugins = plugins_new(fleetd->base);
	fleetd->leases = leases_new(fleetd->base, fleetd->fleet, fleetd->plugins);
	fleetd->notices =
		notices_open(fleetd->base, fleetd->plugins, fleetd->db, fleetd->history, &error);
	if (!fleetd->notices || !plugins_load_installed(fleetd->plugins, fleetd->db, &error))
		log_fatal("%s", error.text);
	history_watch(fleetd->history, notices_hear_entry, fleetd->notices);
	journal_replay(fleetd->journal, fleetd->dir);
	fleetd->bundled = bundled_new(fleetd, plugin_folder, manifests);
}

static struct tls *read_tls(const char *certificate_file, const char *key_file)
{
	struct error error;

	if (!certificate_file != !key_file)
		usage_error("fleetd", "give both --tls-cert and --tls-key, or neither");
	if (!certificate_file)
		return NULL;

	struct tls *tls = tls_server_new(certificate_file, key_file, &error);

	if (!tls)
		log_fatal("%s", error.text);
	return tls;
}

static void open_server(struct fleetd *fleetd, const struct address *address)
{
	const struct http_server_options options = {
		.guard = auth_guard,
		.context = fleetd,
		.limits = { .connections = MAX_CONNECTIONS, .body_bytes = API_MAX_BODY_BYTES },
		.is_urgent = api_is_urgent,
		.tls = fleetd->tls,
	};
	struct error error;

	daemon_raise_descriptor_limit();
	fleetd->scraper = scraper_new(fleetd);
	fleetd->server = http_server_new(fleetd->base, address, &options, &error);
	if (!fleetd->server)
		log_fatal("%s", error.text);
	http_server_route(fleetd->server, api_routes, fleetd);
}

static struct tiles *open_tiles(struct event_base *base, const char *source, const char *credit)
{
	struct error error;
	struct tiles *tiles = tiles_open(base, source, credit, &error);

	if (!tiles)
		log_fatal("--tiles: %s", error.text);
	return tiles;
}

static void check_tiles(const char *source)
{
	struct event_base *base = must(event_base_new());

	tiles_close(open_tiles(base, source, NULL));
	event_base_free(base);
}

/* The API does not depend on the page, so it goes on without one. */
static void open_page(struct fleetd *fleetd)
{
	char *folder = file_shared_path("fleetd/web");
	struct error error;

	fleetd->logins = logins_new();
	fleetd->page = page_files_load(folder, tiles_origin(fleetd->tiles), &error);
	free(folder);
	if (fleetd->page)
		http_server_route(fleetd->server, page_routes, fleetd->page);
	else
		log_warning("there is no command center: %s", error.text);
}

/* A listener on every address is reached over loopback. */
static struct address local_address(struct address address)
{
	struct sockaddr_in *v4 = (struct sockaddr_in *)&address.storage;
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&address.storage;

	if (address.any.sa_family == AF_INET && v4->sin_addr.s_addr == htonl(INADDR_ANY))
		v4->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (address.any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&v6->sin6_addr))
		v6->sin6_addr = in6addr_loopback;
	return address;
}

/* A file that is right already is left alone, so that a restart needs no room on the disk. */
static void write_line(const struct fleetd *fleetd, const char *name, const char *text)
{
	struct error error;
	char *path = xasprintf("%s/%s", fleetd->dir, name);
	char *line = xasprintf("%s\n", text);
	char *before = file_read_text(path, strlen(line), NULL, &error);

	if ((!before || strcmp(before, line) != 0) &&
	    !file_replace(path, line, strlen(line), &error))
		log_error("%s; local clients need --api to find this fleetd", error.text);
	free(before);
	free(line);
	free(path);
}

static void announce(const struct fleetd *fleetd)
{
	struct address address = local_address(*http_server_address(fleetd->server));
	char text[ADDRESS_TEXT_SIZE], url[ADDRESS_TEXT_SIZE + 8];

	TEXT_SET(url, "%s://%s", fleetd->tls ? "https" : "http", address_format(&address, text));
	if (fleetd->tls)
		write_line(fleetd, "api.pin", tls_pin(fleetd->tls));
	write_line(fleetd, "api.url", url);
	daemon_ready("the fleet API is at %s", url);
}

/* Whatever may call back into the parts ends before they are freed. */
static void close_all(struct fleetd *fleetd)
{
	stream_stop(fleetd->stream);
	http_server_free(fleetd->server);
	tls_free(fleetd->tls);
	page_files_free(fleetd->page);
	tiles_close(fleetd->tiles);
	logins_free(fleetd->logins);
	history_unwatch_all(fleetd->history);
	journal_stop(fleetd->journal);
	fleet_stop(fleetd->fleet);
	plugins_stop(fleetd->plugins);
	history_drain(fleetd->history);

	bundled_free(fleetd->bundled);
	notices_free(fleetd->notices);
	leases_free(fleetd->leases);
	plugins_free(fleetd->plugins);
	scraper_free(fleetd->scraper);
	fleet_free(fleetd->fleet);

	db_close(fleetd->db);
	stream_free(fleetd->stream);
	history_free(fleetd->history);
	journal_free(fleetd->journal);
	tokens_free(fleetd->tokens);
	http_blob_release(fleetd->openapi);
}

int main(int argc, char **argv)
{
	struct address address;
	const char *plugin_folder = NULL;
	const char *certificate_file = NULL, *key_file = NULL;
	const char *tile_source = NULL, *tile_credit = NULL;
	const struct flag flags[] = {
		{ "listen", "ADDR:PORT", "where to serve the API", flag_listen, &address,
		  .fallback = "127.0.0.1:8090" },
		{ "tls-cert", "FILE",
		  "serve only HTTPS, with this certificate and its chain, in PEM", flag_text,
		  .target = &certificate_file },
		{ "tls-key", "FILE", "the certificate's key, in PEM", flag_text,
		  .target = &key_file },
		{ "tiles", "FILE|URL",
		  "the map: an MBTiles file, or a server's .../{z}/{x}/{y}.png", flag_text,
		  .target = &tile_source },
		{ "tiles-credit", "TEXT", "whom the map names for its tiles", flag_text,
		  .target = &tile_credit },
		{ "plugins", "DIR",
		  "the bundled plugins, a folder for each (default: those installed with fleetd)",
		  flag_text, .target = &plugin_folder },
		{ 0 },
	};
	struct daemon daemon;

	daemon_parse(&daemon, "fleetd", "Serves the fleet API and keeps the fleet's history.",
		     flags, argc, argv);
	/* To count its memory, SQLite would take a lock at each allocation. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

	if (daemon.check_only)
		check_tiles(tile_source);

	struct tls *tls = read_tls(certificate_file, key_file);
	char shared[PATH_MAX];

	if (!plugin_folder)
		plugin_folder = shared_plugins(shared);

	json_t *manifests = read_manifests(plugin_folder, daemon.check_only);

	daemon_start(&daemon);
	daemon_lock(&daemon, "fleetd");
	if (sodium_init() < 0)
		log_fatal("libsodium cannot start");

	struct fleetd fleetd = { .base = daemon.base, .dir = daemon.dir, .tls = tls };

	fleetd.tiles = open_tiles(daemon.base, tile_source, tile_credit);
	open_store(&fleetd);
	open_fleet(&fleetd, plugin_folder, manifests);
	json_decref(manifests);
	open_server(&fleetd, &address);
	open_page(&fleetd);
	announce(&fleetd);
	daemon_run(&daemon);
	close_all(&fleetd);
	daemon_finish(&daemon);
	return EXIT_SUCCESS;
}

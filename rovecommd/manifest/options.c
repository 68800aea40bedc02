/* Parses the flags for the manifest and the boards' addresses. */
#include "rovecommd/manifest/options.h"

#include "libcommon/base/file.h"
#include "libcommon/daemon/log.h"
#include "libcommon/geo/geo.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

static bool read_ipv4(const char *text, struct in_addr *out, struct error *error)
{
	return inet_pton(AF_INET, text, out) == 1 || FAIL(error, "expected an IPv4 address");
}

static bool read_board_address(const char *text, struct in_addr *out, struct error *error)
{
	return read_ipv4(text, out, error) &&
	       (out->s_addr != INADDR_ANY || FAIL(error, "no board is at 0.0.0.0"));
}

bool flag_ipv4(const struct flag *flag, const char *text, struct error *error)
{
	return read_ipv4(text, flag->target, error);
}

bool flag_all_boards(const struct flag *flag, const char *text, struct error *error)
{
	return read_board_address(text, flag->target, error);
}

bool flag_board(const struct flag *flag, const char *text, struct error *error)
{
	struct manifest_options *options = flag->target;
	const char *equals = strchr(text, '=');

	if (!equals)
		return FAIL(error, "expected NAME=ADDR");
	if (options->move_count == ARRAY_LEN(options->moves))
		return FAIL(error, "too many boards");
	TEXT_SET(options->moves[options->move_count].name, "%.*s", (int)(equals - text), text);
	return read_board_address(equals + 1, &options->moves[options->move_count++].address,
				  error);
}

bool flag_place(const struct flag *flag, const char *text, struct error *error)
{
	struct geo_point *point = flag->target;
	const char *comma = strchr(text, ',');
	char latitude[40];

	TEXT_SET(latitude, "%.*s", (int)strcspn(text, ","), text);
	return (comma && text_to_number(latitude, &point->lat) &&
		text_to_number(comma + 1, &point->lon) && geo_is_valid(*point)) ||
	       FAIL(error, "expected LAT,LON in degrees");
}

struct manifest *manifest_open(const struct manifest_options *options)
{
	struct error error;
	char *path = strcmp(options->path, MANIFEST_BUNDLED) == 0
			     ? file_shared_path("etc/rovesim.json")
			     : xstrdup(options->path);
	struct manifest *manifest = manifest_load(path, &error);
	const json_t *warning;
	size_t i;

	free(path);
	if (!manifest)
		log_fatal("%s", error.text);
	json_array_foreach(manifest->warnings, i, warning)
		log_warning("%s: %s", options->path, json_string_value(warning));
	for (i = 0; i < manifest->board_count && options->all_boards.s_addr; i++)
		manifest->boards[i].address = options->all_boards;
	for (i = 0; i < options->move_count; i++) {
		struct board *board = manifest_board(manifest, options->moves[i].name);

		if (!board)
			log_fatal("--board: %s has no board '%s'", options->path,
				  options->moves[i].name);
		board->address = options->moves[i].address;
	}
	return manifest;
}

bool ipv4_is_loopback(struct in_addr address)
{
	return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
}

/* Reads a manifest. Only a file that is no manifest is refused; a board or entry that cannot work
 * is named and skipped. */
#include "rovecommd/manifest/load.h"

#include "libcommon/base/params.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

enum { MAX_ENTRIES = 4096 };

const char *const manifest_section_names[] = { "Commands", "Telemetry", "Error", NULL };

static PRINTF_LIKE(2, 3) void warn(struct manifest *manifest, const char *format, ...)
{
	char text[400];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	json_array_append_new(manifest->warnings, json_foreign_text(text));
}

/* Leaves `out` alone if the member is absent and not required. */
static bool read_u16(const json_t *object, const char *name, bool required, uint16_t *out,
		     struct error *error)
{
	const json_t *member = params_member(object, name);
	double value;

	if (!member)
		return !required || FAIL(error, "it has no %s", name);
	if (!params_number(member, &value))
		return FAIL(error, "its %s is not a number", name);
	if (!rove_type_holds(ROVE_UINT16, value))
		return FAIL(error, "its %s, %.10g, does not fit 16 bits", name, value);
	*out = (uint16_t)value;
	return true;
}

enum { WORD_SIZE = 41 };

static const char *word_of(const json_t *json, const char *key, char out[WORD_SIZE])
{
	text_format(out, WORD_SIZE, "%s", json_string_value(params_member(json, key)) ?: "");
	return text_trim(out);
}

static bool read_type(const json_t *json, enum rove_type *out, struct error *error)
{
	const char *name = word_of(json, "dataType", (char[WORD_SIZE]){ 0 });

	for (int type = 0; type < ROVE_TYPES; type++) {
		if (strcasecmp(name, rove_type_names[type]) == 0) {
			*out = type;
			return true;
		}
	}
	return FAIL(error, "its dataType '%.40s' is none of the nine", name);
}

static bool check_name(const char *name, struct error *error)
{
	size_t length = strlen(name);

	return (length && length < MANIFEST_NAME_SIZE && strspn(name, NAME_CHARACTERS) == length) ||
	       FAIL(error, "a name is 1 to %d letters, digits, _ and -", MANIFEST_NAME_SIZE - 1);
}

static bool read_entry(const struct manifest *manifest, const char *name, const json_t *json,
		       struct entry *entry, struct error *error)
{
	const struct system_ids *system = &manifest->system;

	if (!check_name(name, error) || !read_u16(json, "dataId", true, &entry->id, error) ||
	    !read_u16(json, "dataCount", true, &entry->count, error) ||
	    !read_type(json, &entry->type, error))
		return false;
	if (entry->count * rove_type_size(entry->type) > ROVE_MAX_PAYLOAD)
		return FAIL(error, "it is longer than %d bytes", ROVE_MAX_PAYLOAD);
	if (entry->id == system->ping || entry->id == system->ping_reply ||
	    entry->id == system->subscribe || entry->id == system->unsubscribe)
		return FAIL(error, "its dataId, %u, is a system packet's", entry->id);
	TEXT_SET(entry->name, "%s.%s", entry->board->name, name);
	entry->short_name = strchr(entry->name, '.') + 1;
	entry->comments = json_string_value(params_member(json, "comments")) ?: "";
	return !manifest_entry(manifest, entry->name) ||
	       FAIL(error, "its board has another entry of that name");
}

static bool read_section(struct manifest *manifest, const struct board *board, enum section section,
			 json_t *entries, struct error *error)
{
	const char *name;
	json_t *json;

	if (entries && !json_is_object(entries) && !json_is_null(entries))
		warn(manifest, "skipped %s.%s: it is not an object", board->name,
		     manifest_section_names[section]);
	json_object_foreach(entries, name, json) {
		if (manifest->entry_count == MAX_ENTRIES)
			return FAIL(error, "more than %d entries", MAX_ENTRIES);

		struct entry *entry = NEW(struct entry);

		entry->board = board;
		entry->section = section;
		if (read_entry(manifest, name, json, entry, error)) {
			manifest->entries[manifest->entry_count++] = entry;
		} else {
			warn(manifest, "skipped %s.%.64s: %s", board->name, name, error->text);
			free(entry);
		}
	}
	return true;
}

static bool read_board(const struct manifest *manifest, const char *name, const json_t *json,
		       struct board *board, struct error *error)
{
	const char *address = word_of(json, "Ip", (char[WORD_SIZE]){ 0 });

	if (!check_name(name, error))
		return false;
	if (manifest_board(manifest, name))
		return FAIL(error, "another board has that name");
	if (inet_pton(AF_INET, address, &board->address) != 1)
		return FAIL(error, "its Ip '%.40s' is not an IPv4 address", address);
	TEXT_SET(board->name, "%s", name);
	board->index = manifest->board_count;
	board->enums = params_member(json, "Enums");
	board->tcp_port = manifest->tcp_port;
	return read_u16(json, "Port", false, &board->tcp_port, error);
}

static bool read_boards(struct manifest *manifest, json_t *boards, struct error *error)
{
	const char *name;
	json_t *json;

	if (json_object_size(boards) > MANIFEST_MAX_BOARDS)
		return FAIL(error, "more than %d boards", MANIFEST_MAX_BOARDS);
	manifest->boards = xcalloc(json_object_size(boards) + 1, sizeof(*manifest->boards));
	manifest->entries = xcalloc(MAX_ENTRIES, sizeof(*manifest->entries));
	json_object_foreach(boards, name, json) {
		struct board *board = &manifest->boards[manifest->board_count];

		if (!read_board(manifest, name, json, board, error)) {
			warn(manifest, "skipped the board %.64s: %s", name, error->text);
			continue;
		}
		manifest->board_count++;
		for (int i = 0; manifest_section_names[i]; i++)
			if (!read_section(manifest, board, i,
					  params_member(json, manifest_section_names[i]), error))
				return false;
	}
	return manifest->board_count ||
	       FAIL(error, "no usable board under RovecommManifest%s%s",
		    json_array_size(manifest->warnings) ? "; " : "",
		    json_string_value(json_array_get(manifest->warnings, 0)) ?: "");
}

static const struct entry *twin_of(const struct manifest *manifest, const struct entry *entry)
{
	for (const struct entry *other = manifest_first_with_id(manifest, entry->id); other;
	     other = other->same_id)
		if (other != entry && other->board == entry->board)
			return other;
	return NULL;
}

static void index_entries(struct manifest *manifest)
{
	char key[MANIFEST_KEY_SIZE];

	table_clear(&manifest->by_id, NULL);
	for (size_t i = manifest->entry_count; i--;) {
		struct entry *entry = manifest->entries[i];

		entry->index = i;
		entry->same_id = table_put(&manifest->by_id, manifest_key(entry->id, key), entry);
	}
}

/* Nobody can tell which of two entries with one id the board acts on, so both go. */
static void drop_twins(struct manifest *manifest)
{
	bool *doomed = xcalloc(manifest->entry_count + 1, sizeof(*doomed));
	size_t kept = 0;

	index_entries(manifest);
	for (size_t i = 0; i < manifest->entry_count; i++) {
		const struct entry *entry = manifest->entries[i];
		const struct entry *twin = twin_of(manifest, entry);

		doomed[i] = twin != NULL;
		if (twin)
			warn(manifest, "skipped %s: %s has the same dataId, %u", entry->name,
			     twin->name, entry->id);
	}
	for (size_t i = 0; i < manifest->entry_count; i++) {
		if (doomed[i])
			free(manifest->entries[i]);
		else
			manifest->entries[kept++] = manifest->entries[i];
	}
	manifest->entry_count = kept;
	index_entries(manifest);
	free(doomed);
}

static bool read_settings(struct manifest *manifest, struct error *error)
{
	const json_t *json = manifest->json;
	const json_t *ids = params_member(json, "SystemPackets");
	struct system_ids *system = &manifest->system;
	uint16_t header_size = ROVE_HEADER_SIZE;

	manifest->udp_port = 11000;
	manifest->tcp_port = 12000;
	*system = (struct system_ids){ 1, 2, 3, 4 };
	if (!read_u16(json, "ethernetUDPPort", false, &manifest->udp_port, error) ||
	    !read_u16(json, "ethernetTCPPort", false, &manifest->tcp_port, error) ||
	    !read_u16(json, "headerLength", false, &header_size, error) ||
	    !read_u16(ids, "PING", false, &system->ping, error) ||
	    !read_u16(ids, "PING_REPLY", false, &system->ping_reply, error) ||
	    !read_u16(ids, "SUBSCRIBE", false, &system->subscribe, error) ||
	    !read_u16(ids, "UNSUBSCRIBE", false, &system->unsubscribe, error))
		return false;
	if (header_size != ROVE_HEADER_SIZE)
		warn(manifest, "headerLength is %u, but only version %d, with %d, is spoken",
		     header_size, ROVE_VERSION, ROVE_HEADER_SIZE);
	return true;
}

struct manifest *manifest_load(const char *path, struct error *error)
{
	json_t *json = json_parse_file(path, MANIFEST_MAX_BYTES, error);

	if (!json)
		return NULL;

	struct manifest *manifest = NEW(struct manifest);
	struct error cause;

	manifest->json = json;
	manifest->warnings = must(json_array());
	if (read_settings(manifest, &cause) &&
	    read_boards(manifest, params_member(json, "RovecommManifest"), &cause)) {
		drop_twins(manifest);
		return manifest;
	}
	error_set(error, "%s: %s", path, cause.text);
	manifest_free(manifest);
	return NULL;
}

void manifest_free(struct manifest *manifest)
{
	for (size_t i = 0; i < manifest->entry_count; i++)
		free(manifest->entries[i]);
	table_clear(&manifest->by_id, NULL);
	json_decref(manifest->warnings);
	json_decref(manifest->json);
	free(manifest->entries);
	free(manifest->boards);
	free(manifest);
}

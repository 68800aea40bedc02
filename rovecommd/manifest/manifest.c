/* Looks up boards, packets and enum labels in a loaded manifest. */
#include "libcommon/base/params.h"
#include "rovecommd/manifest/load.h"

#include <math.h>
#include <string.h>

const char *manifest_key(uint16_t id, char out[MANIFEST_KEY_SIZE])
{
	for (int i = 0; i < 4; i++)
		out[i] = (char)('a' + (id >> 4 * i & 15));
	out[4] = '\0';
	return out;
}

struct board *manifest_board(const struct manifest *manifest, const char *name)
{
	for (size_t i = 0; i < manifest->board_count; i++)
		if (strcasecmp(manifest->boards[i].name, name) == 0)
			return &manifest->boards[i];
	return NULL;
}

const struct entry *manifest_entry(const struct manifest *manifest, const char *full_name)
{
	for (size_t i = 0; i < manifest->entry_count; i++)
		if (strcasecmp(manifest->entries[i]->name, full_name) == 0)
			return manifest->entries[i];
	return NULL;
}

const struct entry *manifest_first_with_id(const struct manifest *manifest, uint16_t id)
{
	char key[MANIFEST_KEY_SIZE];

	return table_get(&manifest->by_id, manifest_key(id, key));
}

const struct entry *manifest_identify(const struct manifest *manifest, uint16_t id,
				      struct in_addr from)
{
	const struct entry *first = manifest_first_with_id(manifest, id);

	for (const struct entry *entry = first; entry; entry = entry->same_id)
		if (entry->board->address.s_addr == from.s_addr)
			return entry;
	return first;
}

const struct entry *manifest_find(const struct manifest *manifest, const char *text,
				  struct error *error)
{
	const struct entry *found = NULL;
	int64_t id;
	bool by_id = text_to_integer(text, &id);

	for (size_t i = 0; i < manifest->entry_count; i++) {
		const struct entry *entry = manifest->entries[i];

		if (strcasecmp(entry->name, text) != 0 &&
		    strcasecmp(entry->short_name, text) != 0 && !(by_id && entry->id == id))
			continue;
		if (found) {
			error_set(error, "'%s' may be %s or %s: name the board", text, found->name,
				  entry->name);
			return NULL;
		}
		found = entry;
	}
	if (!found)
		error_set(error, "the manifest has no packet '%.80s'", text);
	return found;
}

bool entry_matches(const struct entry *entry, const struct rove_packet *packet)
{
	if (packet->type != entry->type)
		return false;
	if (entry->type == ROVE_CHAR)
		return packet->count <= entry->count;
	/* Firmware pads a packet that has no data with one value. */
	return packet->count == entry->count || (entry->count == 0 && packet->count == 1);
}

static const json_t *label_in(const char *enum_name, const json_t *labels, const char *label)
{
	size_t length = strlen(enum_name);

	if (strncasecmp(label, enum_name, length) == 0 && label[length] == '.')
		label += length + 1;

	const json_t *value = params_member(labels, label);

	return json_is_number(value) ? value : NULL;
}

/* How many different values the label has: 0, 1, or 2 for more. */
static int search_enums(const struct entry *entry, const char *label, bool only_named, double *out)
{
	const char *name;
	json_t *labels;
	int found = 0;

	json_object_foreach((json_t *)entry->board->enums, name, labels) {
		const json_t *value = label_in(name, labels, label);

		if (!value || (only_named && !strcasestr(entry->comments, name)))
			continue;
		if (found && *out != json_number_value(value))
			return 2;
		*out = json_number_value(value);
		found = 1;
	}
	return found;
}

bool entry_label_value(const struct entry *entry, const char *label, double *out,
		       struct error *error)
{
	int found = search_enums(entry, label, true, out) ?: search_enums(entry, label, false, out);

	if (!found)
		return FAIL(error, "'%.60s' is neither a number nor a label of %s", label,
			    entry->board->name);
	return found == 1 || FAIL(error, "'%.60s' is in several enums of %s: write Enum.Label",
				  label, entry->board->name);
}

const char *board_label(const struct board *board, const char *enum_name, double value)
{
	const char *label;
	json_t *number;

	json_object_foreach(params_member(board->enums, enum_name), label, number)
		if (json_is_number(number) && json_number_value(number) == value)
			return label;
	return NULL;
}

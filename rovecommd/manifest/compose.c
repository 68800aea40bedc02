/* Builds a packet from a user's values, and lists the dangerous packets. */
#include "rovecommd/manifest/compose.h"

#include "libcommon/base/params.h"

#include <stdlib.h>
#include <string.h>

/* The dangerous packets, by name without the board, since they have moved between boards over the
 * years. */
static const struct {
	const char *name, *effect;
	unsigned harmless; /* one above the highest value that does no harm */
} dangers[] = {
	{ "Suicide", "switches everything off until someone walks to the rover", 0 },
	{ "Reboot", "cuts the link, and switches the motors on again", 0 },
	{ "SetBus", "switches off every bus that it does not name, the radios too", 0 },
	{ "EStop", "switches off the motors, the core and the auxiliary bus", 0 },
	{ "DisableBus", "cuts the radios or the network with a value above 7", BUS_SWITCHABLE + 1 },
	{ "WatchdogOverride", "lets the last motion command run for ever", 1 },
};

static const char *danger_of(const struct entry *entry, const struct rove_packet *packet)
{
	for (size_t i = 0; i < ARRAY_LEN(dangers); i++) {
		double value = packet && packet->count == 1 ? rove_packet_value(packet, 0) : -1;

		if (strcasecmp(entry->short_name, dangers[i].name) == 0 &&
		    !(value >= 0 && value < dangers[i].harmless))
			return dangers[i].effect;
	}
	return NULL;
}

const char *compose_danger(const struct manifest *manifest, const struct entry *entry,
			   const struct rove_packet *packet)
{
	/* A board acts on the id, so another board's entry at the same address counts too. */
	for (const struct entry *each = manifest_first_with_id(manifest, entry->id); each;
	     each = each->same_id)
		if (each->section == SECTION_COMMANDS && danger_of(each, packet) &&
		    each->board->address.s_addr == entry->board->address.s_addr)
			return danger_of(each, packet);
	return NULL;
}

bool compose_value(const struct entry *entry, const json_t *given, double *out, struct error *error)
{
	if (params_number(given, out))
		return true;
	if (!json_is_string(given))
		return FAIL(error, "a value is a number or a label");
	return entry_label_value(entry, json_string_value(given), out, error);
}

static bool read_text(const struct entry *entry, const json_t *text, double *values,
		      struct error *error)
{
	size_t length = json_string_length(text);

	/* Boards read up to a NUL, so one byte is kept for it unless the packet has only one. */
	size_t room = entry->count > 1 ? entry->count - 1U : entry->count;

	if (length > room)
		return FAIL(error, "%s takes at most %zu bytes of text, not %zu", entry->name, room,
			    length);
	for (size_t i = 0; i < length; i++)
		values[i] = (unsigned char)json_string_value(text)[i];
	return true;
}

static bool read_values(const struct entry *entry, const json_t *given, double *values,
			struct error *error)
{
	size_t count = json_array_size(given);
	bool is_text = entry->type == ROVE_CHAR;

	if (is_text && count == 1 && json_is_string(json_array_get(given, 0)))
		return read_text(entry, json_array_get(given, 0), values, error);
	if (is_text ? count > entry->count : count != entry->count)
		return FAIL(error, "%s takes %u value%s, not %zu%s%.120s", entry->name,
			    entry->count, entry->count == 1 ? "" : "s", count,
			    *entry->comments ? ": " : "", entry->comments);
	for (size_t i = 0; i < count; i++) {
		if (!compose_value(entry, json_array_get(given, i), &values[i], error))
			return false;
		if (!rove_type_holds(entry->type, values[i]))
			return FAIL(error, "value %zu of %s, %.15g, does not fit %s", i + 1,
				    entry->name, values[i], rove_type_names[entry->type]);
	}
	return true;
}

bool compose(const struct entry *entry, const json_t *values, struct composed *out,
	     struct error *error)
{
	double *numbers = xcalloc(entry->count + 1U, sizeof(*numbers));
	bool ok = read_values(entry, values, numbers, error);

	out->entry = entry;
	if (ok)
		out->packet = rove_packet_write(out->bytes, sizeof(out->bytes), entry->id,
						entry->type, numbers, entry->count);
	free(numbers);
	return ok;
}

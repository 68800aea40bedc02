/* A RoveComm manifest, and what the driver and its users then look up in it. */
#include "rovecommd/manifest/compose.h"
#include "test/fuzz/fuzz.h"

static void use(const struct manifest *manifest, const struct entry *entry)
{
	static struct composed composed;
	json_t *values = json_array();
	struct error error;

	for (size_t i = 0; i < entry->count && i < 8; i++)
		json_array_append_new(values, i % 2 ? json_string("Idle") : json_integer(1));
	if (compose(entry, values, &composed, &error))
		compose_danger(manifest, entry, &composed.packet);
	json_decref(values);
	compose_danger(manifest, entry, NULL);
	manifest_find(manifest, entry->short_name, &error);
	ck_assert(manifest_identify(manifest, entry->id, entry->board->address));
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct error error = { "" };
	struct manifest *manifest = manifest_load(fuzz_file(data, size), &error);
	struct packet_map packet_map;

	if (!manifest) {
		fuzz_expect_reason(&error);
		return;
	}
	packet_map_init(&packet_map, manifest);
	packet_map_state_label(&packet_map, packet_map_state_number(&packet_map, "Idle"));
	for (size_t i = 0; i < manifest->entry_count; i++)
		use(manifest, manifest->entries[i]);
	manifest_free(manifest);
}

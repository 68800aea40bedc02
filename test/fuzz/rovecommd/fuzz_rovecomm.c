/* A stream of RoveComm packets. Each is rendered, and reaches the driver of a rover on patrol if
 * the manifest knows its layout. */
#include "rovecommd/service/render.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/rovecommd/rover_rig.h"

static void expect_json(const struct packet_record *record)
{
	struct json_writer out = { 0 };
	json_error_t error;

	json_begin_object(&out, NULL);
	render_members(&out, record);
	json_end_object(&out);

	json_t *json = json_loads(json_writer_finish(&out), 0, &error);

	ck_assert_msg(json, "%s in %s", error.text, out.text);
	free(out.text);
	json_decref(json);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });
	struct packet_record record = { 0 };
	const struct rove_packet *packet = &record.packet;

	rover_rig_give(rig, rover_rig_patrol(1));
	for (size_t at = 0; rove_packet_read(data + at, size - at, &record.packet) == ROVE_WHOLE;
	     at += packet->length) {
		const struct entry *entry = manifest_first_with_id(rig->manifest, packet->id);

		record.entry = entry;
		expect_json(&record);
		if (!entry || entry->section == SECTION_COMMANDS || !entry_matches(entry, packet))
			continue;
		rover_rig_run(rig, 50);
		rover_receive(&rig->rover, entry, packet, rig->now_ms);
		rig->due_ms = 0;
	}
	rover_rig_run(rig, 50);
}

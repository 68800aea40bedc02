/* A ring buffer of the latest packets, and queries on it. */
#include "rovecommd/service/recent.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* An answer is written on the loop that stops the rover, so it is kept short. */
enum { ANSWER_BYTES = 128 << 10 };

void recent_add(struct recent *recent, const struct packet_record *record, int64_t now_ms)
{
	struct recent_slot *slot = &recent->slots[++recent->count % RECENT_PACKETS];
	const struct rove_packet *packet = &record->packet;

	if (slot->capacity < packet->length) {
		slot->capacity = packet->length;
		slot->bytes = xreallocarray(slot->bytes, slot->capacity, 1);
	}
	slot->at_ms = now_ms;
	slot->record = *record;
	slot->record.packet.bytes = memcpy(slot->bytes, packet->bytes, packet->length);
}

void recent_clear(struct recent *recent)
{
	for (size_t i = 0; i < RECENT_PACKETS; i++)
		free(recent->slots[i].bytes);
}

static bool is_wanted(const struct recent_query *query, const struct entry *entry)
{
	return (!query->entry || query->entry == entry) &&
	       (!query->board || (entry && query->board == entry->board));
}

char *recent_answer(const struct recent *recent, const struct recent_query *query, int64_t now_ms,
		    size_t *length)
{
	struct json_writer out = { 0 };

	/* A sequence number above the newest comes from before a restart. */
	int64_t after = query->after < 0	       ? recent->count
			: query->after > recent->count ? 0
						       : query->after;
	int64_t last = MAX(after, recent->count - RECENT_PACKETS);
	int64_t missed = last - after;

	json_begin_object(&out, NULL);
	json_write_bool(&out, "ok", true);
	json_begin_array(&out, "packets");
	while (last < recent->count && out.length < ANSWER_BYTES) {
		const struct recent_slot *slot = &recent->slots[++last % RECENT_PACKETS];

		if (!is_wanted(query, slot->record.entry))
			continue;
		json_begin_object(&out, NULL);
		json_write_integer(&out, "number", last);
		json_write_integer(&out, "age_ms", now_ms - slot->at_ms);
		render_members(&out, &slot->record);
		json_end_object(&out);
	}
	json_end_array(&out);
	json_write_integer(&out, "missed", missed);
	json_write_integer(&out, "next", last);
	json_end_object(&out);
	*length = out.length;
	return json_writer_finish(&out);
}

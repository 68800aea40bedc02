/* Writes a RoveComm packet as JSON. */
#include "rovecommd/service/render.h"

#include "libcommon/base/decimal.h"

static void write_address(struct json_writer *out, const char *key, struct in_addr address)
{
	uint32_t bits = ntohl(address.s_addr);
	char text[INET_ADDRSTRLEN], *at = text;

	/* inet_ntop() would take longer than the rest of the packet. */
	for (int shift = 24; shift >= 0; shift -= 8) {
		at = decimal_put(at, bits >> shift & 0xff, 0);
		*at++ = shift ? '.' : '\0';
	}
	json_write_text(out, key, text);
}

void render_members(struct json_writer *out, const struct packet_record *record)
{
	const struct rove_packet *packet = &record->packet;

	json_write_integer(out, "id", packet->id);
	if (record->entry)
		json_write_text(out, "name", record->entry->name);
	json_write_text(out, "type", rove_type_names[packet->type]);
	write_address(out, record->sent ? "to" : "from", record->peer);
	if (record->by_tcp)
		json_write_bool(out, "tcp", true);
	if (record->suspicion)
		json_write_text(out, "suspect",
				record->suspicion == SUSPECT_LAYOUT ? "layout" : "sender");
	json_begin_array(out, "values");
	for (size_t i = 0; i < packet->count; i++) {
		double value = rove_packet_value(packet, i);

		if (packet->type == ROVE_DOUBLE)
			json_write_double(out, NULL, value);
		else if (packet->type == ROVE_FLOAT)
			json_write_float(out, NULL, (float)value);
		else
			json_write_integer(out, NULL, (int64_t)value);
	}
	json_end_array(out);
}

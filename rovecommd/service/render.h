/* A packet as JSON. Every packet passes through here, so it is written without a tree; and
 * unlike other JSON of ours it keeps every digit. */
#pragma once

#include "libcommon/base/json_writer.h"
#include "rovecommd/manifest/manifest.h"

enum suspicion { SUSPECT_NOT, SUSPECT_LAYOUT, SUSPECT_SENDER };

/* A packet, and what is known about it. */
struct packet_record {
	struct rove_packet packet;
	const struct entry *entry; /* NULL for an id that the manifest lacks */
	struct in_addr peer;
	bool by_tcp, sent;
	enum suspicion suspicion;
};

/* Writes an object's members, without its braces. */
void render_members(struct json_writer *out, const struct packet_record *record);

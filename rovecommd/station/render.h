/* A packet as JSON. Every packet passes through here, so it is written by hand, with no tree; and
 * unlike other JSON of ours it keeps every digit. */
#pragma once

#include "rovecommd/manifest/manifest.h"

/* At worst a value of one byte takes five, as in "-128,". */
enum { RENDER_MAX_BYTES = 5 * ROVE_MAX_PAYLOAD + 512 };

enum suspicion { SUSPECT_NOT, SUSPECT_LAYOUT, SUSPECT_SENDER };

/* A packet, and what is known about it. */
struct sighting {
	struct rove_packet packet;
	const struct entry *entry; /* NULL for an id that the manifest lacks */
	struct in_addr peer;
	bool by_tcp, sent;
	enum suspicion suspicion;
};

/* Writes an object's members, without its braces or a terminator, and returns their end. */
char *render_members(char *out, const struct sighting *sighting);

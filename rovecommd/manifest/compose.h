/* Turns what a user gives into a packet, and knows which packets can do harm. */
#pragma once

#include "rovecommd/manifest/packet_map.h"

struct composed {
	const struct entry *entry;
	struct rove_packet packet; /* points into `bytes` */
	uint8_t bytes[ROVE_MAX_PACKET];
};

/* `values` is an array of numbers, numeric texts and enum labels, as many as the manifest says. A
 * CHAR packet takes one text, or its bytes as numbers. */
bool compose(const struct entry *entry, const json_t *values, struct composed *out,
	     struct error *error);

/* A number, a numeric text or a label of the entry's board. */
bool compose_value(const struct entry *entry, const json_t *given, double *out,
		   struct error *error);

/* What the packet would do, if it is one that must be unlocked; else NULL. Without a packet, what
 * the entry can do. */
const char *compose_danger(const struct manifest *manifest, const struct entry *entry,
			   const struct rove_packet *packet);

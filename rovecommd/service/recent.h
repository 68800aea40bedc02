/* The last packets in and out, numbered, for readers that poll. */
#pragma once

#include "rovecommd/service/render.h"

enum { RECENT_PACKETS = 512 };

struct recent {
	int64_t count; /* of all so far, which is the number of the newest */
	struct recent_slot {
		struct packet_record record;
		int64_t at_ms;
		uint8_t *bytes;
		size_t capacity;
	} slots[RECENT_PACKETS];
};

struct recent_query {
	int64_t after;		   /* negative for none that are there already */
	const struct board *board; /* NULL for any */
	const struct entry *entry; /* likewise */
};

void recent_add(struct recent *recent, const struct packet_record *record, int64_t now_ms);
void recent_clear(struct recent *recent);

/* The answer {ok, packets, missed, next} as JSON text, for free(). */
char *recent_answer(const struct recent *recent, const struct recent_query *query, int64_t now_ms,
		    size_t *length);

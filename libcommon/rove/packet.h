/* The RoveComm packet, version 3: a header of six bytes, then big-endian values of one type. */
#pragma once

#include "libcommon/base/base.h"

enum {
	ROVE_VERSION = 3,
	ROVE_HEADER_SIZE = 6,
	ROVE_MAX_PAYLOAD = 32767, /* the most that any board takes */
	ROVE_MAX_PACKET = ROVE_HEADER_SIZE + ROVE_MAX_PAYLOAD,
};

/* These numbers travel. */
enum rove_type {
	ROVE_INT8,
	ROVE_UINT8,
	ROVE_INT16,
	ROVE_UINT16,
	ROVE_INT32,
	ROVE_UINT32,
	ROVE_FLOAT,
	ROVE_DOUBLE,
	ROVE_CHAR,
};
enum { ROVE_TYPES = ROVE_CHAR + 1 };

/* As a manifest spells them. */
extern const char *const rove_type_names[];

size_t rove_type_size(enum rove_type type);

/* Whether the type can carry this value. A double holds any value of any type. */
bool rove_type_holds(enum rove_type type, double value);

struct rove_packet {
	uint16_t id, count;
	enum rove_type type;
	const uint8_t *bytes; /* borrowed: the header and the values */
	size_t length;
};

enum rove_verdict {
	ROVE_WHOLE,
	ROVE_SHORT, /* in a stream, more must come */
	ROVE_OVERSIZED,
	ROVE_WRONG_VERSION,
	ROVE_WRONG_TYPE,
};
enum { ROVE_VERDICTS = ROVE_WRONG_TYPE + 1 };
extern const char *const rove_verdict_names[];

/* Reads the packet at the front of a stream. */
enum rove_verdict rove_packet_read(const void *bytes, size_t length, struct rove_packet *out);

/* The same for a datagram, where bytes after the packet make it oversized. */
enum rove_verdict rove_datagram_read(const void *bytes, size_t length, struct rove_packet *out);

/* NAN past the end. A CHAR is a number from 0 to 255. */
double rove_packet_value(const struct rove_packet *packet, size_t index);

/* Encodes into `buffer`. The type must hold each value, and the buffer the packet. */
struct rove_packet rove_packet_write(uint8_t *buffer, size_t capacity, uint16_t id,
				     enum rove_type type, const double *values, size_t count);

#include "libcommon/rove/packet.h"

#include "libcommon/base/cursor.h"

#include <assert.h>
#include <float.h>
#include <math.h>

const char *const rove_type_names[] = { "INT8_T",   "UINT8_T", "INT16_T",  "UINT16_T", "INT32_T",
					"UINT32_T", "FLOAT_T", "DOUBLE_T", "CHAR",     NULL };
const char *const rove_verdict_names[] = { "received",	    "short",	  "oversized",
					   "wrong_version", "wrong_type", NULL };

static const struct {
	size_t size;
	double min, max;
} types[ROVE_TYPES] = {
	[ROVE_INT8] = { 1, INT8_MIN, INT8_MAX },    [ROVE_UINT8] = { 1, 0, UINT8_MAX },
	[ROVE_INT16] = { 2, INT16_MIN, INT16_MAX }, [ROVE_UINT16] = { 2, 0, UINT16_MAX },
	[ROVE_INT32] = { 4, INT32_MIN, INT32_MAX }, [ROVE_UINT32] = { 4, 0, UINT32_MAX },
	[ROVE_FLOAT] = { 4, -FLT_MAX, FLT_MAX },    [ROVE_DOUBLE] = { 8, -DBL_MAX, DBL_MAX },
	[ROVE_CHAR] = { 1, 0, UINT8_MAX },
};

union real {
	float single;
	uint32_t single_bits;
	double full;
	uint64_t full_bits;
};

size_t rove_type_size(enum rove_type type)
{
	return types[type].size;
}

bool rove_type_holds(enum rove_type type, double value)
{
	return value >= types[type].min && value <= types[type].max &&
	       (type == ROVE_FLOAT || type == ROVE_DOUBLE || value == trunc(value));
}

enum rove_verdict rove_packet_read(const void *bytes, size_t length, struct rove_packet *out)
{
	struct reader reader = reader_of(bytes, length);

	if (read_be(&reader, 1) != ROVE_VERSION && length)
		return ROVE_WRONG_VERSION;
	out->id = (uint16_t)read_be(&reader, 2);
	out->count = (uint16_t)read_be(&reader, 2);

	uint64_t type = read_be(&reader, 1);

	if (reader.overrun)
		return ROVE_SHORT;
	if (type >= ROVE_TYPES)
		return ROVE_WRONG_TYPE;
	out->type = (enum rove_type)type;
	out->bytes = bytes;
	out->length = ROVE_HEADER_SIZE + out->count * types[type].size;
	if (out->length > ROVE_MAX_PACKET)
		return ROVE_OVERSIZED;
	return out->length > length ? ROVE_SHORT : ROVE_WHOLE;
}

enum rove_verdict rove_datagram_read(const void *bytes, size_t length, struct rove_packet *out)
{
	enum rove_verdict verdict = rove_packet_read(bytes, length, out);

	return verdict == ROVE_WHOLE && out->length < length ? ROVE_OVERSIZED : verdict;
}

double rove_packet_value(const struct rove_packet *packet, size_t index)
{
	if (index >= packet->count)
		return NAN;

	size_t size = types[packet->type].size;
	struct reader reader = reader_of(packet->bytes + ROVE_HEADER_SIZE + index * size, size);
	uint64_t bits = read_be(&reader, size);

	switch (packet->type) {
	case ROVE_INT8:
		return (int8_t)bits;
	case ROVE_INT16:
		return (int16_t)bits;
	case ROVE_INT32:
		return (int32_t)bits;
	case ROVE_FLOAT:
		return (union real){ .single_bits = (uint32_t)bits }.single;
	case ROVE_DOUBLE:
		return (union real){ .full_bits = bits }.full;
	default:
		return (double)bits;
	}
}

static uint64_t bits_of(enum rove_type type, double value)
{
	if (type == ROVE_FLOAT)
		return (union real){ .single = (float)value }.single_bits;
	if (type == ROVE_DOUBLE)
		return (union real){ .full = value }.full_bits;
	return (uint64_t)(int64_t)value;
}

struct rove_packet rove_packet_write(uint8_t *buffer, size_t capacity, uint16_t id,
				     enum rove_type type, const double *values, size_t count)
{
	struct writer writer = writer_of(buffer, capacity);

	write_be(&writer, 1, ROVE_VERSION);
	write_be(&writer, 2, id);
	write_be(&writer, 2, count);
	write_be(&writer, 1, type);
	for (size_t i = 0; i < count; i++)
		write_be(&writer, types[type].size, bits_of(type, values[i]));
	assert(!writer.overrun);
	return (struct rove_packet){ id, (uint16_t)count, type, buffer, writer.length };
}

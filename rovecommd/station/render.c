#include "rovecommd/station/render.h"

#include "libcommon/base/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { NUMBER_SIZE = 32 };

static char *put_trimmed(char *out, int64_t scaled, int decimals)
{
	for (; decimals > 1 && scaled % 10 == 0; decimals--)
		scaled /= 10;
	return decimal_put(out, scaled, decimals);
}

/* A double from 1 up, such as a coordinate, in the fewest digits that read back as it: they end
 * once the rest is nearer than halfway to its neighbour (Steele and White). */
static char *put_shortest(char *out, double value)
{
	enum { BITS = DBL_MANT_DIG + 1 };
	const uint64_t one = UINT64_C(1) << BITS;
	int64_t whole = (int64_t)value;
	uint64_t rest = (uint64_t)((value - (double)whole) * (double)one);
	uint64_t margin = UINT64_C(2) << (63 - __builtin_clzll((uint64_t)whole));

	out = stpcpy(decimal_put(out, whole, 0), ".");
	do {
		rest *= 10;
		margin *= 10;
		*out++ = (char)('0' + (rest >> BITS));
		rest &= one - 1;
	} while (rest >= margin && one - rest >= margin);
	if (rest > one / 2)
		out[-1]++;
	return out;
}

/* Most readings have few decimals. Division rounds as a reader's strtod() does, so it proves that
 * the short form reads back as the same value. */
static char *put_value(char *out, enum rove_type type, double value)
{
	if (!isfinite(value))
		return stpcpy(out, "null");
	if (signbit(value))
		*out++ = '-';
	value = fabs(value);
	if (type != ROVE_FLOAT && type != ROVE_DOUBLE)
		return decimal_put(out, (int64_t)value, 0);
	if (type == ROVE_DOUBLE && value >= 1 && value < 1e12)
		return put_shortest(out, value);

	int decimals = type == ROVE_FLOAT ? 1 : 9;
	double scale = type == ROVE_FLOAT ? 10 : 1e9;

	for (; decimals <= 9 && value < 1e6; decimals++) {
		double digits = rint(value * scale);

		if (type == ROVE_FLOAT ? (float)(digits / scale) == (float)value
				       : digits / scale == value)
			return put_trimmed(out, (int64_t)digits, decimals);
		scale *= 10;
	}
	return out + snprintf(out, NUMBER_SIZE, "%.*g", type == ROVE_FLOAT ? 9 : 17, value);
}

static char *put_address(char *out, struct in_addr address)
{
	uint32_t bits = ntohl(address.s_addr);

	for (int shift = 24; shift >= 0; shift -= 8) {
		out = decimal_put(out, bits >> shift & 0xff, 0);
		*out++ = shift ? '.' : '"';
	}
	return out;
}

/* Names need no escaping: the manifest lets only plain ones in. */
char *render_members(char *out, const struct sighting *sighting)
{
	static const char *const suspicions[] = { "", ",\"suspect\":\"layout\"",
						  ",\"suspect\":\"sender\"" };
	const struct rove_packet *packet = &sighting->packet;

	out = decimal_put(stpcpy(out, "\"id\":"), packet->id, 0);
	if (sighting->entry)
		out = stpcpy(stpcpy(stpcpy(out, ",\"name\":\""), sighting->entry->name), "\"");
	out = stpcpy(stpcpy(out, ",\"type\":\""), rove_type_names[packet->type]);
	out = put_address(stpcpy(out, sighting->sent ? "\",\"to\":\"" : "\",\"from\":\""),
			  sighting->peer);
	if (sighting->by_tcp)
		out = stpcpy(out, ",\"tcp\":true");
	out = stpcpy(stpcpy(out, suspicions[sighting->suspicion]), ",\"values\":[");
	for (size_t i = 0; i < packet->count; i++) {
		if (i)
			*out++ = ',';
		out = put_value(out, packet->type, rove_packet_value(packet, i));
	}
	*out++ = ']';
	return out;
}

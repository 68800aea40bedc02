#include "broker/sitelink/wire.h"

#include "libcommon/bus/site.h"
#include "libcommon/bus/topic.h"
#include "libcommon/geo/fence.h"

#include <event2/buffer.h>
#include <sys/param.h>

enum { WIRE_VERSION = 1, HEADER_BYTES = 4 + 9 * 8 + 1, TOPIC_HEADER_BYTES = 1 + 1 + 4 + 8 };
enum { FLAG_URGENT = 1, FLAG_WHOLE = 2 };
enum { TOPIC_RETAINED = 1, TOPIC_ORPHANED = 2, TOPIC_CLEARED = 4 };

/* Two clocks drift apart by less than one part in this many. */
enum { DRIFT_DIVISOR = 1000 };

/* Far beyond any uptime, and small enough that sums of such numbers cannot overflow. */
static const int64_t MAX_TIME_MS = INT64_C(1) << 52;

uint8_t *wire_encode(const struct wire_message *message, size_t *length)
{
	const int64_t numbers[] = {
		message->boot,		message->stamp_ms,     message->echo.boot,
		message->echo.stamp_ms, message->echo.held_ms, message->session,
		message->offset,	message->id,	       message->timeout_ms,
	};
	size_t verb_length = strlen(message->verb);

	*length = HEADER_BYTES + verb_length + message->length;

	struct writer out = writer_of(xmalloc(*length), *length);

	write_le(&out, 1, WIRE_VERSION);
	write_le(&out, 1, message->kind);
	write_le(&out, 1, (message->urgent ? FLAG_URGENT : 0) | (message->whole ? FLAG_WHOLE : 0));
	write_le(&out, 1, message->outcome);
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		write_le(&out, 8, (uint64_t)numbers[i]);
	write_le(&out, 1, verb_length);
	write_bytes(&out, message->verb, verb_length);
	write_bytes(&out, message->payload, message->length);
	return out.start;
}

static int64_t read_number(struct reader *in)
{
	return (int64_t)read_le(in, 8);
}

static int64_t read_time(struct reader *in)
{
	int64_t ms = read_number(in);

	in->overrun |= ms > MAX_TIME_MS || ms < -MAX_TIME_MS;
	return ms;
}

bool wire_decode(const void *bytes, size_t length, struct wire_message *out, struct error *error)
{
	struct reader in = reader_of(bytes, length);
	uint64_t version = read_le(&in, 1);

	if (version != WIRE_VERSION)
		return FAIL(error, "its protocol version is %u, not %u", (unsigned)version,
			    WIRE_VERSION);
	out->kind = read_le(&in, 1);

	uint64_t flags = read_le(&in, 1);

	out->urgent = flags & FLAG_URGENT;
	out->whole = flags & FLAG_WHOLE;
	out->outcome = read_le(&in, 1);
	out->boot = read_number(&in);
	out->stamp_ms = read_time(&in);
	out->echo.boot = read_number(&in);
	out->echo.stamp_ms = read_time(&in);
	out->echo.held_ms = read_time(&in);
	out->session = read_number(&in);
	out->offset = read_number(&in);
	out->id = read_number(&in);
	out->timeout_ms = read_time(&in);

	size_t verb_length = read_le(&in, 1);
	const uint8_t *verb = read_bytes(&in, verb_length);

	if (in.overrun || verb_length >= sizeof(out->verb) || out->outcome >= BUS_OUTCOME_END)
		return FAIL(error, "a message is malformed");
	TEXT_SET(out->verb, "%.*s", (int)verb_length, (const char *)verb);
	out->payload = in.at;
	out->length = in.left;
	return true;
}

void wire_add_topic(struct evbuffer *batch, const struct bus_message *message)
{
	uint8_t header[TOPIC_HEADER_BYTES];
	struct writer out = writer_of(header, sizeof(header));
	size_t topic_length = strlen(message->topic);

	write_le(&out, 1,
		 (message->retained ? TOPIC_RETAINED : 0) |
			 (message->orphaned ? TOPIC_ORPHANED : 0) |
			 (message->cleared ? TOPIC_CLEARED : 0));
	write_le(&out, 1, topic_length);
	write_le(&out, 4, message->length);
	write_le(&out, 8, (uint64_t)message->stamp_ms);
	evbuffer_add(batch, header, sizeof(header));
	evbuffer_add(batch, message->topic, topic_length + 1);
	if (message->length)
		evbuffer_add(batch, message->payload, message->length);
}

bool wire_next_topic(struct reader *batch, struct bus_message *out)
{
	uint64_t flags = read_le(batch, 1);
	size_t topic_length = read_le(batch, 1);

	out->retained = flags & TOPIC_RETAINED;
	out->orphaned = flags & TOPIC_ORPHANED;
	out->cleared = flags & TOPIC_CLEARED;
	out->length = read_le(batch, 4);
	out->stamp_ms = read_time(batch);
	out->topic = (const char *)read_bytes(batch, topic_length + 1);
	out->payload = read_bytes(batch, out->length);
	return !batch->overrun && out->topic && !out->topic[topic_length] &&
	       topic_is_valid(out->topic);
}

bool wire_carries(const char *topic, bool retained)
{
	if (!retained)
		return topic_matches("event.*", topic);
	if (topic_matches("vehicle.*.*", topic))
		return strcmp(strrchr(topic, '.'), ".grant") != 0;
	return topic_matches("jobd.*.head", topic) || strcmp(topic, FENCE_TOPIC) == 0;
}

bool wire_site_of(const char *subject, char site[NAME_SIZE])
{
	const char *dot = strchr(subject, '.');
	size_t length = dot ? strcspn(dot + 1, ".") : NAME_SIZE;

	if (length >= NAME_SIZE)
		return false;
	text_format(site, NAME_SIZE, "%.*s", (int)length, dot + 1);
	return site_name_is_valid(site);
}

int64_t wire_deadline(const struct wire_message *request, int64_t boot, int64_t now_ms)
{
	const struct echo *echo = &request->echo;
	int64_t deadline_ms = MIN(echo->stamp_ms + echo->held_ms, now_ms) + request->timeout_ms;

	if (echo->boot != boot || now_ms - echo->stamp_ms >= SILENCE_MS || deadline_ms <= now_ms)
		return 0;
	return deadline_ms;
}

void clock_gap_learn(struct clock_gap *gap, const struct wire_message *beat, int64_t now_ms)
{
	int64_t least_ms = beat->echo.stamp_ms + beat->echo.held_ms - beat->stamp_ms;

	if (!gap->measured_ms || least_ms >= gap->ms - (now_ms - gap->measured_ms) / DRIFT_DIVISOR)
		*gap = (struct clock_gap){ least_ms, now_ms };
}

#include "libcommon/transport/connection.h"

#include "libcommon/base/backoff.h"
#include "libcommon/base/clock.h"
#include "libcommon/vehicle/telemetry.h"

#include <string.h>
#include <sys/param.h>

enum {
	BACKOFF_FIRST_MS = 1000,
	BACKOFF_MAX_MS = 30000,
	/* A silent socket is kept for this and the backoff, and then replaced without a pause: a
	 * vehicle that comes back into range must be heard at once. */
	SILENCE_MS = 5000,
	NOISE_MS = 2000, /* under CONNECTION_QUIET_MS, so that one cut-off frame is not noise */
	REFUSAL_MS = 10000,
};

const char *const connection_state_names[] = {
	"released", "waiting", "connecting", "no_bytes", "no_frames", "refused", "up", NULL,
};

static struct connection_entry *find_repeat(struct connection *connection, const char *text)
{
	uint64_t count =
		MIN(connection->entries - connection->outage_start, CONNECTION_LOG_ENTRIES);

	for (uint64_t n = connection->entries - count; n < connection->entries; n++)
		if (strcmp(connection->log[n % CONNECTION_LOG_ENTRIES].text, text) == 0)
			return &connection->log[n % CONNECTION_LOG_ENTRIES];
	return NULL;
}

void connection_note(struct connection *connection, enum log_level level, int64_t now_ms,
		     const char *format, ...)
{
	struct connection_entry entry = { .at_ms = now_ms, .count = 1, .level = level };
	va_list args;

	va_start(args, format);
	text_vformat(entry.text, sizeof(entry.text), format, args);
	va_end(args);

	struct connection_entry *earlier = find_repeat(connection, entry.text);

	connection->notes++;
	if (earlier) {
		earlier->count++;
		return;
	}
	connection->log[connection->entries++ % CONNECTION_LOG_ENTRIES] = entry;
	log_at(level, "%s%s%s", connection->name ?: "", connection->name ? ": " : "", entry.text);
}

static void enter(struct connection *connection, enum connection_state state, const char *reason,
		  int64_t now_ms)
{
	bool is_settled = state == CONNECTION_UP || state == CONNECTION_RELEASED;

	if (state == connection->state && strcmp(reason, connection->reason) == 0)
		return;
	if (is_settled)
		connection->outage_start = connection->entries;
	if (state != CONNECTION_CONNECTING)
		connection_note(connection, is_settled ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, now_ms,
				"%s", reason);
	if (state != connection->state)
		connection->since_ms = now_ms;
	connection->state = state;
	TEXT_SET(connection->reason, "%s", reason);
}

static int64_t pause_ms(const struct connection *connection)
{
	return backoff_ms(BACKOFF_FIRST_MS, BACKOFF_MAX_MS, connection->failures);
}

void connection_want(struct connection *connection, int64_t now_ms)
{
	if (connection->state == CONNECTION_UP)
		return;
	connection->failures = 0;
	connection->due_ms = now_ms;
	connection->refused_ms = 0;
	enter(connection, CONNECTION_CONNECTING, "connecting", now_ms);
}

void connection_release(struct connection *connection, int64_t now_ms)
{
	enter(connection, CONNECTION_RELEASED, "released", now_ms);
}

void connection_opened(struct connection *connection, int64_t now_ms)
{
	connection->opens++;
	connection->due_ms = now_ms + SILENCE_MS + pause_ms(connection);
	if (connection->state == CONNECTION_WAITING)
		enter(connection, CONNECTION_CONNECTING, "connecting", now_ms);
}

void connection_failed(struct connection *connection, const char *cause, int64_t now_ms)
{
	connection->due_ms = now_ms + pause_ms(connection);
	connection->failures++;
	enter(connection, CONNECTION_WAITING, cause, now_ms);
}

void connection_sent(struct connection *connection, size_t length)
{
	connection->bytes_out += length;
	connection->packets_out++;
}

void connection_received(struct connection *connection, size_t length, bool valid, int64_t now_ms)
{
	connection->bytes_in += length;
	connection->packets_in++;
	connection->bytes_ms = now_ms;
	if (!valid)
		return;
	connection->frame_ms = now_ms;
	connection->failures = 0;
	connection->due_ms = now_ms + SILENCE_MS + BACKOFF_FIRST_MS;
	if (!reported_within(connection->refused_ms, now_ms, REFUSAL_MS))
		enter(connection, CONNECTION_UP, "valid frames are arriving", now_ms);
}

void connection_identified(struct connection *connection, const char *refusal, int64_t now_ms)
{
	connection->refused_ms = refusal ? now_ms : 0;
	if (refusal)
		enter(connection, CONNECTION_REFUSED, refusal, now_ms);
}

static void diagnose(struct connection *connection, int64_t now_ms)
{
	bool starting = connection->state == CONNECTION_CONNECTING &&
			now_ms - connection->since_ms < CONNECTION_QUIET_MS;
	char noise[sizeof(connection->reason)];

	if (starting || reported_within(connection->frame_ms, now_ms, CONNECTION_QUIET_MS) ||
	    reported_within(connection->refused_ms, now_ms, REFUSAL_MS))
		return;
	TEXT_SET(noise,
		 "bytes arrive, but no valid frames: check the baud rate, and that the vehicle's "
		 "port and the radio are set to %s",
		 connection->protocol ?: "the right protocol");
	if (reported_within(connection->bytes_ms, now_ms, NOISE_MS))
		enter(connection, CONNECTION_NO_FRAMES, noise, now_ms);
	else
		enter(connection, CONNECTION_NO_BYTES,
		      "no bytes arrive: check the vehicle's power, the radio's range and the way "
		      "to the bridge",
		      now_ms);
}

bool connection_step(struct connection *connection, int64_t now_ms)
{
	if (connection->state == CONNECTION_RELEASED)
		return false;
	if (connection->state != CONNECTION_WAITING)
		diagnose(connection, now_ms);
	if (now_ms < connection->due_ms)
		return false;
	if (connection->state > CONNECTION_CONNECTING)
		connection->failures++;
	return true;
}

#include "libcommon/bus/shaped.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <stdlib.h>

enum { COMPLAINT_PERIOD_MS = 10000 };

bool bus_retain_shaped(struct bus *bus, const char *topic, const struct shape_field *shape,
		       const void *value, int64_t stamp_ms)
{
	char *text = shape_to_text(shape, value, stamp_ms);
	bool kept = bus_retain(bus, topic, text, strlen(text), stamp_ms);

	free(text);
	return kept;
}

void bus_answer_shaped(struct bus_call *call, const struct shape_field *shape, const void *value)
{
	char *text = shape_to_text(shape, value, 0);

	bus_answer(call, text, strlen(text));
	free(text);
}

/* A faulty sender may repeat its message many times a second. */
static void complain(const char *what, const struct error *error)
{
	static _Thread_local int64_t quiet_until_ms;

	if (clock_now_ms() < quiet_until_ms)
		return;
	quiet_until_ms = clock_now_ms() + COMPLAINT_PERIOD_MS;
	log_error("ignoring a malformed message, %s: %s", what, error->text);
}

bool bus_read_json(const char *what, const json_t *json, int64_t stamp_ms,
		   const struct shape_field *shape, void *out)
{
	struct error error;
	bool ok = shape_read(shape, json, stamp_ms, out, &error);

	if (!ok && json)
		complain(what, &error);
	return ok;
}

bool bus_read_bytes(const char *what, const void *bytes, size_t length, int64_t stamp_ms,
		    const struct shape_field *shape, void *out)
{
	struct error error;
	json_t *json = length ? json_parse(bytes, length, &error) : NULL;
	bool ok = bus_read_json(what, json, stamp_ms, shape, out);

	if (length && !json)
		complain(what, &error);
	json_decref(json);
	return ok;
}

bool bus_read(const struct bus_message *message, const struct shape_field *shape, void *out)
{
	return bus_read_bytes(message->topic, message->payload,
			      message->cleared ? 0 : message->length, message->stamp_ms, shape,
			      out);
}

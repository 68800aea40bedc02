/* Messages on the bus that have a declared shape; see libcommon/base/shape.h. */
#pragma once

#include "libcommon/base/shape.h"
#include "libcommon/bus/client.h"

/* As bus_retain(). */
bool bus_retain_shaped(struct bus *bus, const char *topic, const struct shape_field *shape,
		       const void *value, int64_t stamp_ms);

/* As bus_request_json() and bus_answer(). */
struct bus_pending *bus_request_shaped(struct bus *bus, const struct bus_request *request,
				       const struct shape_field *shape,
				       const void *value) NEVER_NULL;
void bus_answer_shaped(struct bus_call *call, const struct shape_field *shape, const void *value);

/* Both return false, with `out` empty, if there is no message or it does not have that shape. The
 * second is a fault in its sender, and is logged under the name `what`. The bytes are parsed only
 * for the call, so their shape may borrow nothing. */
bool bus_read_json(const char *what, const json_t *json, int64_t stamp_ms,
		   const struct shape_field *shape, void *out);
bool bus_read_bytes(const char *what, const void *bytes, size_t length, int64_t stamp_ms,
		    const struct shape_field *shape, void *out);

/* The same for a topic's message. One that clears the topic is none. */
bool bus_read(const struct bus_message *message, const struct shape_field *shape, void *out);

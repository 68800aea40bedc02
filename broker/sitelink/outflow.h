/* A site's state on its way to the centre. It keeps the newest value of each topic, and lets no
 * more be under way than the line carries in a moment, so that a narrow line means fewer values and
 * not older ones. No socket, no clock. */
#pragma once

#include "broker/sitelink/wire.h"

struct outflow;

/* A topic goes out at most once in each period, on average. Status and control go out at once. */
struct outflow *outflow_new(int64_t period_ms) NEVER_NULL;
void outflow_free(struct outflow *outflow);

void outflow_hear_topic(struct outflow *outflow, const struct bus_message *message);

/* A session that is new makes every topic due. */
void outflow_hear_centre(struct outflow *outflow, const struct wire_message *beat, int64_t now_ms);

/* Call until it gives false. The payload is borrowed until the next call. */
bool outflow_next(struct outflow *outflow, int64_t now_ms, struct wire_message *batch);

struct outflow_figures {
	uint64_t values, replaced, events_dropped, bytes;
};
const struct outflow_figures *outflow_figures(const struct outflow *outflow) NEVER_NULL;

/* One connection to NATS, kept up by a thread of its own, so that a dead or slow network never
 * blocks the loop. What is sent while it is down is dropped, never kept for later. Callbacks come
 * from the loop. */
#pragma once

#include "broker/sitelink/access.h"
#include "broker/sitelink/wire.h"

struct event_base;
struct line;

/* Borrowed for the callback. */
struct line_message {
	const char *subject, *reply; /* the reply subject is "" if there is none */
	const void *bytes;
	size_t length;
};

struct line_options {
	const char *name;	 /* for the log, and for the server's list of clients */
	const char *subjects[2]; /* to hear; the second may be NULL */
	void (*on_message)(void *context, const struct line_message *message);
	void (*on_connected)(void *context); /* may be NULL */
	void *context;
};

/* The access must outlive it. */
struct line *line_open(struct event_base *base, const struct line_access *access,
		       const struct line_options *options) NEVER_NULL;

/* Stop every line, then call line_finish_library(), and only then free them. */
void line_stop(struct line *line);
void line_finish_library(void);
void line_free(struct line *line);

bool line_is_up(const struct line *line);

/* False if it will certainly not leave. `reply` may be NULL. */
bool line_send(struct line *line, const char *subject, const char *reply, const void *bytes,
	       size_t length);
bool line_send_wire(struct line *line, const char *subject, const struct wire_message *message);

/* Lets through only the calls that fleetd signed for this plugin. A restarted fleetd has a new key,
 * so a call under an unknown one waits while the plugin asks for the present key. */
#pragma once

#include "libcommon/http/server.h"

struct gate;

enum gate_callers { GATE_FLEETD_ONLY, GATE_OPERATORS_TOO };

/* `ask_for_key` must lead to gate_on_key(). It and the handlers get `context`. */
struct gate *gate_new(const char *plugin_id, void (*ask_for_key)(void *context),
		      void *context) NEVER_NULL;
void gate_free(struct gate *gate);

/* Runs the handler, now or soon, or answers 403. */
void gate_admit(struct gate *gate, struct http_request *request, enum gate_callers callers,
		http_handler *handle);

/* After each attempt to learn the key; NULL if it failed. */
void gate_on_key(struct gate *gate, const char *public_key);

/* Lets through only the calls that fleetd signed for this plugin. A restarted fleetd has a new key,
 * so a call under an unknown one waits while the plugin asks for the present key. */
#pragma once

#include "libcommon/http/server.h"

struct auth;

enum auth_callers { AUTH_FLEETD_ONLY, AUTH_OPERATORS_TOO };

/* `ask_for_key` must lead to auth_on_key(). It and the handlers get `context`. */
struct auth *auth_new(const char *plugin_id, void (*ask_for_key)(void *context),
		      void *context) NEVER_NULL;
void auth_free(struct auth *auth);

/* Runs the handler, now or soon, or answers 403. */
void auth_admit(struct auth *auth, struct http_request *request, enum auth_callers callers,
		http_handler *handle);

/* After each attempt to learn the key; NULL if it failed. */
void auth_on_key(struct auth *auth, const char *public_key);

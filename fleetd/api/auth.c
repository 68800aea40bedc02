#include "fleetd/api/auth.h"

#include "fleetd/store/history.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct caller) <= HTTP_NOTE_SIZE, "a request's note holds its caller");

struct refused {
	struct http_request *request;
	int status;
	struct error why;
};

const struct caller *auth_caller(struct http_request *request)
{
	return http_request_note(request);
}

/* The refusal stands whether or not it could be logged. */
static void answer_refused(void *context, const struct error *error UNUSED)
{
	struct refused *refused = context;

	http_reply_error(refused->request, refused->status, "%s", refused->why.text);
	free(refused);
}

void auth_refuse(struct fleetd *fleetd, struct http_request *request, int status,
		 const char *vehicle, const char *command, const json_t *args, const char *format,
		 ...)
{
	struct refused *refused = NEW(struct refused);
	const struct activity activity = { auth_caller(request)->name, vehicle, command,
					   .message = refused->why.text, .args = args };
	va_list values;

	refused->request = request;
	refused->status = status;
	va_start(values, format);
	text_vformat(refused->why.text, sizeof(refused->why.text), format, values);
	va_end(values);
	history_log(fleetd->history, &activity, answer_refused, refused);
}

/* Reading is no action, so only other methods are logged. The query is left out: it may hold a
 * token. */
static void refuse_role(struct fleetd *fleetd, struct http_request *request, int access)
{
	const struct caller *caller = auth_caller(request);
	const char *target = http_request_target(request);
	const char *command = http_request_param(request, "command");
	const char *needed = access & 1 << CALLER_PILOT ? "a pilot"
			     : access & ACCESS_ADMIN	? "an admin"
							: "a plugin";
	struct error why;

	error_set(&why, "%s has the role %s, and only %s may %s %.*s", caller->name,
		  caller_role_names[caller->role], needed,
		  http_method_name(http_request_method(request)), (int)strcspn(target, "?"),
		  target);
	if (http_request_method(request) == HTTP_GET)
		http_reply_error(request, 403, "%s", why.text);
	else
		auth_refuse(fleetd, request, 403, http_request_param(request, "drone"),
			    command ? command : "forbidden", NULL, "%s", why.text);
}

bool auth_guard(struct http_request *request, int access, void *context)
{
	struct fleetd *fleetd = context;

	if (access == ACCESS_PUBLIC)
		return true;

	const char *token = http_request_bearer(request);
	const struct caller *caller = token ? tokens_find(fleetd->tokens, token) : NULL;

	if (!caller) {
		http_reply_header(request, "WWW-Authenticate", "Bearer");
		http_reply_error(request, 401, "%s",
				 token ? "this token is not known"
				       : "a token is needed: send Authorization: Bearer TOKEN");
		return false;
	}
	memcpy(http_request_note(request), caller, sizeof(*caller));
	if (access & 1 << caller->role)
		return true;
	refuse_role(fleetd, request, access);
	return false;
}

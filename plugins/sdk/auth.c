#include "plugins/sdk/auth.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"
#include "libcommon/http/signature.h"

#include <stdlib.h>

enum {
	MAX_WAITING = 256,
	KEY_ATTEMPTS = 2, /* the first may have begun before the key changed */
};

struct waiting_call {
	struct http_request *request;
	http_handler *handle;
	int attempts_left;
};

struct auth {
	const char *plugin_id;
	struct signature_checker *checker;
	void (*ask_for_key)(void *context);
	void *context;
	struct waiting_call waiting[MAX_WAITING];
	size_t waiting_count;
};

struct auth *auth_new(const char *plugin_id, void (*ask_for_key)(void *context), void *context)
{
	struct auth *auth = NEW(struct auth);

	auth->plugin_id = plugin_id;
	auth->checker = signature_checker_new(clock_wall_ms());
	auth->ask_for_key = ask_for_key;
	auth->context = context;
	return auth;
}

void auth_free(struct auth *auth)
{
	for (size_t i = 0; i < auth->waiting_count; i++)
		http_reply_error(auth->waiting[i].request, 503, "the plugin is shutting down");
	signature_checker_free(auth->checker);
	free(auth);
}

static void judge(struct auth *auth, struct waiting_call call)
{
	struct signed_call claim = {
		.method = http_request_method(call.request),
		.target = http_request_target(call.request),
		.plugin = auth->plugin_id,
		.operator_name = http_request_header(call.request, OPERATOR_HEADER),
	};

	claim.body = http_request_body(call.request, &claim.length);

	enum signature_verdict verdict = signature_check(
		auth->checker, &claim, http_request_header(call.request, SIGNATURE_HEADER),
		clock_wall_ms());

	if (verdict == SIGNATURE_GOOD) {
		call.handle(call.request, auth->context);
	} else if (verdict == SIGNATURE_WRONG && call.attempts_left-- > 0 &&
		   auth->waiting_count < MAX_WAITING) {
		auth->waiting[auth->waiting_count++] = call;
		auth->ask_for_key(auth->context);
	} else {
		http_reply_error(call.request, 403, "%s", signature_verdict_text(verdict));
	}
}

void auth_admit(struct auth *auth, struct http_request *request, enum auth_callers callers,
		http_handler *handle)
{
	if (callers == AUTH_FLEETD_ONLY && http_request_header(request, OPERATOR_HEADER))
		http_reply_error(request, 403, "only fleetd itself may call this");
	else
		judge(auth, (struct waiting_call){ request, handle, KEY_ATTEMPTS });
}

void auth_on_key(struct auth *auth, const char *public_key)
{
	size_t count = auth->waiting_count;

	if (public_key && !signature_checker_trust(auth->checker, public_key))
		log_warning("fleetd's public key is malformed");

	/* judge() may put a call back into the array, but only at an index that was already read.
	 */
	auth->waiting_count = 0;
	for (size_t i = 0; i < count; i++)
		judge(auth, auth->waiting[i]);
}

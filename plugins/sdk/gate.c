#include "plugins/sdk/gate.h"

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

struct gate {
	const char *plugin_id;
	struct signature_checker *checker;
	void (*ask_for_key)(void *context);
	void *context;
	struct waiting_call waiting[MAX_WAITING];
	size_t waiting_count;
};

struct gate *gate_new(const char *plugin_id, void (*ask_for_key)(void *context), void *context)
{
	struct gate *gate = NEW(struct gate);

	gate->plugin_id = plugin_id;
	gate->checker = signature_checker_new(clock_wall_ms());
	gate->ask_for_key = ask_for_key;
	gate->context = context;
	return gate;
}

void gate_free(struct gate *gate)
{
	for (size_t i = 0; i < gate->waiting_count; i++)
		http_reply_error(gate->waiting[i].request, 503, "the plugin is shutting down");
	signature_checker_free(gate->checker);
	free(gate);
}

static void judge(struct gate *gate, struct waiting_call call)
{
	struct signed_call claim = {
		.method = http_request_method(call.request),
		.target = http_request_target(call.request),
		.plugin = gate->plugin_id,
		.operator_name = http_request_header(call.request, OPERATOR_HEADER),
	};

	claim.body = http_request_body(call.request, &claim.length);

	enum signature_verdict verdict = signature_check(
		gate->checker, &claim, http_request_header(call.request, SIGNATURE_HEADER),
		clock_wall_ms());

	if (verdict == SIGNATURE_GOOD) {
		call.handle(call.request, gate->context);
	} else if (verdict == SIGNATURE_WRONG && call.attempts_left-- > 0 &&
		   gate->waiting_count < MAX_WAITING) {
		gate->waiting[gate->waiting_count++] = call;
		gate->ask_for_key(gate->context);
	} else {
		http_reply_error(call.request, 403, "%s", signature_verdict_text(verdict));
	}
}

void gate_admit(struct gate *gate, struct http_request *request, enum gate_callers callers,
		http_handler *handle)
{
	if (callers == GATE_FLEETD_ONLY && http_request_header(request, OPERATOR_HEADER))
		http_reply_error(request, 403, "only fleetd itself may call this");
	else
		judge(gate, (struct waiting_call){ request, handle, KEY_ATTEMPTS });
}

void gate_on_key(struct gate *gate, const char *public_key)
{
	size_t count = gate->waiting_count;

	if (public_key && !signature_checker_trust(gate->checker, public_key))
		log_warning("fleetd's public key is malformed");

	/* Those that wait on are put back in order, never ahead of the one being read. */
	gate->waiting_count = 0;
	for (size_t i = 0; i < count; i++)
		judge(gate, gate->waiting[i]);
}

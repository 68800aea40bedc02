/* One-time sign-in links for browsers. */
#include "fleetd/api/routes.h"
#include "fleetd/page/logins.h"
#include "fleetd/store/history.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/params.h"

#include <stdlib.h>

void api_login_code(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	char code[LOGIN_CODE_SIZE];

	logins_issue(fleetd->logins, http_request_bearer(request), clock_now_ms(), code);
	http_reply_header(request, "Cache-Control", "no-store");
	http_reply_json(request, 200,
			json_pack("{ss ss si}", "code", code, "operator",
				  auth_caller(request)->name, "seconds", LOGIN_LASTS_MS / 1000));
}

void api_login(struct http_request *request, void *context)
{
	static const struct param params[] = { { "code", PARAM_TEXT, .required = true }, { 0 } };
	struct fleetd *fleetd = context;
	const json_t *body = http_checked_body(request, params);

	if (!body)
		return;

	char *token = logins_redeem(fleetd->logins, json_get_text(body, "code"), clock_now_ms());
	const struct caller *caller = token ? tokens_find(fleetd->tokens, token) : NULL;

	if (caller) {
		const struct activity activity = { caller->name, .command = "login", .ok = true,
						   .message = "signed in by a link" };

		history_log(fleetd->history, &activity, NULL, NULL);
		http_reply_header(request, "Cache-Control", "no-store");
		http_reply_json(request, 200, json_pack("{ss}", "token", token));
	} else {
		http_reply_error(request, 404, "this link has been used, or is too old");
	}
	free(token);
}

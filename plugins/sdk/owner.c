/* Records which operator set up a later action, such as a schedule, and checks before it runs that
 * the operator still has the right. */
#include "plugins/sdk/service.h"

#include <stdlib.h>

/* The answer of fleetd if the person is allowed; otherwise NULL, with the problem. */
static json_t *ask_rights(struct muster *muster, const char *name, const char *drone,
			  struct muster_problem *problem)
{
	char *person = http_escape(*name ? name : "-"), *vehicle = http_escape(drone ?: "");
	json_t *rights = muster_api(muster, "GET", NULL, problem, "/me/rights/%s%s%s", person,
				    drone ? "/" : "", vehicle);

	free(person);
	free(vehicle);
	if (!rights || json_get_bool(rights, "allowed"))
		return rights;
	problem->status = 403;
	TEXT_SET(problem->text, "%s", json_get_text(rights, "reason"));
	json_decref(rights);
	return NULL;
}

json_t *muster_owner(struct muster_call *call)
{
	json_t *rights = ask_rights(call->muster, call->operator_name, NULL, &call->refusal);
	json_t *owner = rights ? json_pack("{ss ss}", "operator", call->operator_name, "account",
					   json_get_text(rights, "account"))
			       : NULL;

	json_decref(rights);
	return owner;
}

bool muster_owner_may(struct muster *muster, const json_t *owner, const char *drone,
		      struct muster_problem *problem)
{
	const char *name = json_get_text(owner, "operator");
	const json_t *account = json_object_get(owner, "account");
	json_t *rights = ask_rights(muster, name, drone, problem);
	bool may = rights;

	if (may && account && !json_equal(account, json_object_get(rights, "account"))) {
		problem->status = 403;
		TEXT_SET(problem->text, "%s was removed, and the name is now another account's",
			 name);
		may = false;
	}
	json_decref(rights);
	return may;
}

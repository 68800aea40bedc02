/* The doctor route: asks an aircraft's link which flight controller settings need changing. */
#include "fleetd/api/relay.h"

enum { TIMEOUT_MS = 25000 };

static void on_report(void *request, const struct fleet_answer *answer)
{
	json_t *report = json_object_get(answer->reply, "report");

	if (json_is_object(report))
		http_reply_json(request, 200, json_incref(report));
	else
		http_reply_error(request, answer->reply ? 422 : answer->status,
				 "its settings were not read: %s", answer->message);
}

void api_doctor(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	const struct drone *drone = relay_find_drone(fleetd, request, NULL);

	if (drone)
		fleet_ask_link(fleetd->fleet,
			       &(struct fleet_question){ .vehicle = drone->address,
							 .verb = "doctor",
							 .timeout_ms = TIMEOUT_MS },
			       on_report, request);
}

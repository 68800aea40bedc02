/* How a vehicle's link is doing, and connecting and releasing it. */
#include "fleetd/api/relay.h"
#include "libcommon/base/clock.h"

static const struct param up_params[] = {
	{ .name = "new_aircraft", .type = PARAM_BOOL, .fallback = "false" },
	{ 0 },
};

static json_t *parse(const struct drone_report *report)
{
	struct error ignored;

	return report->present ? json_parse(report->bytes, report->length, &ignored) : NULL;
}

void api_link(struct http_request *request, void *context)
{
	const struct drone *drone = relay_find_drone(context, request, NULL);

	if (!drone)
		return;

	const struct drone_report *report = &drone->link_report;
	json_t *link = parse(report);
	double age_s = (double)(clock_now_ms() - report->stamp_ms) / 1000;

	if (!json_is_object(link)) {
		http_reply_error(request, 404, "%s's daemon reports nothing of its link",
				 drone->name);
	} else if (report->lost || age_s * 1000 >= AGE_STALE_MS) {
		http_reply_error(request, 503, "%s's daemon has not been heard for %.0f s",
				 drone->name, age_s);
	} else {
		json_t *log = parse(&drone->link_log_report);

		json_object_set_new(link, "drone", json_string(drone->name));
		json_object_set_new(link, "age_s", json_real(age_s));
		json_object_set_new(link, "log", log ? log : json_array());
		http_reply_json(request, 200, json_incref(link));
	}
	json_decref(link);
}

void api_link_up(struct http_request *request, void *context)
{
	const struct drone *drone = relay_find_drone(context, request, "link_up");
	json_t *body =
		drone ? relay_checked_body(context, request, drone, "link_up", up_params) : NULL;

	if (!body)
		return;

	struct relay *relay = relay_new(context, request, drone, "link_up");

	relay->args = json_incref(body);
	relay_driver(relay, (struct driver_request){ .payload = body }, relay_reply_done);
}

void api_link_down(struct http_request *request, void *context)
{
	const struct drone *drone = relay_find_drone(context, request, "link_down");

	if (drone)
		relay_driver(relay_new(context, request, drone, "link_down"),
			     (struct driver_request){ 0 }, relay_reply_done);
}

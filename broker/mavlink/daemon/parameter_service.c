#include "broker/mavlink/daemon/parameter_service.h"

#include "broker/mavlink/settings/findings.h"
#include "libcommon/base/clock.h"

#include <stdlib.h>
#include <sys/param.h>

static const struct vehicle_status *status_of(const struct mav_parameter_service *parameters)
{
	return &link_service_link(parameters->service)->status;
}

static void answer(struct mav_parameter_call *call, json_t *json)
{
	struct bus_call *asked = call->call;

	free(call->query);
	*call = (struct mav_parameter_call){ 0 };
	bus_answer_json(asked, json);
}

static void refuse(struct mav_parameter_call *call, const char *cause)
{
	if (call->query && call->query->state == MAV_QUERY_BUSY)
		mav_query_fail(call->query, cause);
	answer(call, json_pack("{sb so sb}", "ok", false, "message",
			       json_foreign_text(call->query ? call->query->error.text : cause),
			       "absent", call->query && call->query->state == MAV_QUERY_ABSENT));
}

/* Taking calls */

/* NULL if it has been refused. */
static struct mav_parameter_call *admit(struct mav_parameter_service *parameters,
					struct bus_call *asked, int kind)
{
	if (!vehicle_is_online(status_of(parameters), clock_now_ms())) {
		link_service_answer(asked, false, "the vehicle is offline");
		return NULL;
	}
	link_service_wake(parameters->service);
	for (size_t i = 0; i < MAV_MAX_PARAMETER_CALLS; i++) {
		if (parameters->calls[i].call)
			continue;
		parameters->calls[i] = (struct mav_parameter_call){ .call = asked, .kind = kind };
		return &parameters->calls[i];
	}
	link_service_answer(asked, false, "too many are asking at once");
	return NULL;
}

static void on_read(void *context, struct bus_call *asked)
{
	struct mav_parameter_service *parameters = context;
	const struct mav_settings *settings = &parameters->settings;
	const char *name = json_get_text(bus_call_json(asked), "name");
	struct mav_parameter_call *call =
		admit(parameters, asked, *name ? MAV_CALL_GET : MAV_CALL_LIST);

	if (call && *name) {
		call->query = NEW(struct mav_query);
		*call->query = mav_query_read(settings->out, settings->autopilot, name,
					      MAV_PRIORITY_TRANSFER);
	} else if (call && parameters->listing.state != MAV_QUERY_BUSY) {
		mav_listing_begin(&parameters->listing, settings->out, settings->autopilot,
				  clock_now_ms());
	}
}

static void on_set(void *context, struct bus_call *asked)
{
	struct mav_parameter_service *parameters = context;
	const json_t *payload = json_object_get(bus_call_json(asked), "payload");
	struct mav_parameter_call *call = admit(parameters, asked, MAV_CALL_SET);

	if (!call)
		return;
	call->query = NEW(struct mav_query);
	*call->query =
		mav_query_set(parameters->settings.out, parameters->settings.autopilot,
			      json_get_text(payload, "name"), json_get_number(payload, "value"));
}

static void on_doctor(void *context, struct bus_call *asked)
{
	struct mav_parameter_service *parameters = context;
	bool is_first = true;

	for (size_t i = 0; i < MAV_MAX_PARAMETER_CALLS; i++)
		is_first &= parameters->calls[i].kind != MAV_CALL_DOCTOR;

	struct mav_parameter_call *call = admit(parameters, asked, MAV_CALL_DOCTOR);

	if (call && is_first)
		mav_settings_refresh(&parameters->settings);
	if (call)
		call->readings = parameters->settings.readings;
}

void mav_parameter_service_open(struct mav_parameter_service *parameters)
{
	bus_serve(link_service_bus(parameters->service), "parameters", on_read, parameters);
	bus_serve(link_service_bus(parameters->service), "doctor", on_doctor, parameters);
	link_service_serve(parameters->service, "param_set", on_set, parameters);
}

void mav_parameter_service_reset(struct mav_parameter_service *parameters, const char *cause)
{
	for (size_t i = 0; i < MAV_MAX_PARAMETER_CALLS; i++)
		if (parameters->calls[i].call)
			refuse(&parameters->calls[i], cause);
	mav_listing_clear(&parameters->listing);
	mav_settings_forget(&parameters->settings);
}

/* Answering */

static void answer_query(const struct mav_parameter_service *parameters,
			 struct mav_parameter_call *call)
{
	const struct mav_query *query = call->query;
	json_t *json = parameter_to_json(&query->parameter);
	char message[REASON_SIZE] = "read";

	if (call->kind == MAV_CALL_SET) {
		TEXT_SET(message, "%s was %.10g, and reads back as %.10g", query->parameter.name,
			 query->before, query->parameter.value);
		log_info("%s: %s", link_service_name(parameters->service), message);
		json_object_set_new(json, "before", json_number_or_null(query->before));
	}
	answer(call, json_pack("{sb so so}", "ok", true, "message", json_foreign_text(message),
			       "report", json));
}

static int64_t step_query(const struct mav_parameter_service *parameters,
			  struct mav_parameter_call *call, int64_t now_ms)
{
	const struct vehicle_status *status = status_of(parameters);

	/* A vehicle that has been killed is disarmed while it still falls or glides. */
	if (call->kind == MAV_CALL_SET && call->query->state == MAV_QUERY_BUSY &&
	    (status->armed != TRUTH_NO || status->landed == TRUTH_NO))
		mav_query_fail(call->query,
			       "a parameter is set only while it is disarmed on the ground");

	int64_t due_ms = mav_query_step(call->query, now_ms);

	if (call->query->state == MAV_QUERY_DONE)
		answer_query(parameters, call);
	else if (call->query->state != MAV_QUERY_BUSY)
		refuse(call, NULL);
	return due_ms;
}

static void step_list(const struct mav_parameter_service *parameters,
		      struct mav_parameter_call *call)
{
	const struct mav_listing *listing = &parameters->listing;

	if (listing->state == MAV_QUERY_DONE)
		answer(call, json_pack("{sb s{so si so}}", "ok", true, "report", "model",
				       json_foreign_text(status_of(parameters)->model), "sysid",
				       parameters->sysid, "parameters",
				       parameter_list_to_json(&listing->list)));
	else if (listing->state == MAV_QUERY_FAILED)
		refuse(call, listing->error.text);
}

static void step_doctor(const struct mav_parameter_service *parameters,
			struct mav_parameter_call *call, bool is_online)
{
	const struct mav_settings *settings = &parameters->settings;

	if (!is_online)
		refuse(call, "the vehicle is offline");
	else if (settings->readings == call->readings)
		return;
	else if (!settings->is_whole)
		refuse(call, "the vehicle did not answer about its parameters");
	else
		answer(call, json_pack("{sb so}", "ok", true, "report",
				       mav_diagnose(settings, status_of(parameters),
						    link_service_name(parameters->service))));
}

void mav_parameter_service_receive(struct mav_parameter_service *parameters,
				   const struct mav_message *message, int64_t now_ms)
{
	mav_settings_receive(&parameters->settings, message);
	mav_listing_receive(&parameters->listing, message, now_ms);
	for (size_t i = 0; i < MAV_MAX_PARAMETER_CALLS; i++)
		if (parameters->calls[i].query)
			mav_query_receive(parameters->calls[i].query, message);
}

int64_t mav_parameter_service_step(struct mav_parameter_service *parameters, int64_t now_ms)
{
	bool is_online = vehicle_is_online(status_of(parameters), now_ms);
	bool wants_settings = parameters->watches;
	int64_t due_ms = mav_listing_step(&parameters->listing, now_ms);

	for (size_t i = 0; i < MAV_MAX_PARAMETER_CALLS; i++)
		wants_settings |= parameters->calls[i].kind == MAV_CALL_DOCTOR;
	if (wants_settings && is_online) {
		int64_t settings_due_ms = mav_settings_step(&parameters->settings, now_ms);

		due_ms = MIN(due_ms, settings_due_ms);
	}
	for (size_t i = 0; i < MAV_MAX_PARAMETER_CALLS; i++) {
		struct mav_parameter_call *call = &parameters->calls[i];
		int64_t call_due_ms = NEVER;

		if (call->query)
			call_due_ms = step_query(parameters, call, now_ms);
		else if (call->kind == MAV_CALL_LIST)
			step_list(parameters, call);
		else if (call->kind == MAV_CALL_DOCTOR)
			step_doctor(parameters, call, is_online);
		due_ms = MIN(due_ms, call_due_ms);
	}
	if (parameters->listing.state != MAV_QUERY_BUSY)
		mav_listing_clear(&parameters->listing);
	return due_ms;
}

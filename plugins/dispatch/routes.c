/* The dispatch plugin's own routes, at the paths that DroneOS has. */
#include "plugins/dispatch/choice.h"
#include "plugins/dispatch/dispatch.h"

static json_t *not_stored(struct muster_call *call)
{
	return muster_refuse(call, 503, "that could not be stored");
}

/* Incidents */

static json_t *list_all(struct muster_call *call)
{
	return queue_list(queue_of(call->muster), true);
}

static json_t *list_open(struct muster_call *call)
{
	return queue_list(queue_of(call->muster), false);
}

static json_t *raise_incident(struct muster_call *call)
{
	json_t *owner = muster_owner(call);
	json_t *incident = owner ? intake_raise(call, call->operator_name, owner) : NULL;

	json_decref(owner);
	return incident;
}

static json_t *find(struct muster_call *call, const char *id)
{
	return json_object_get(queue_of(call->muster)->incidents, id)
		       ?: muster_refuse(call, 404, "no such incident");
}

static json_t *show_incident(struct muster_call *call)
{
	return json_incref(find(call, call->name));
}

/* Takes the reference to `changes`. */
static json_t *change(struct muster_call *call, json_t *changes)
{
	static const char *const statuses[] = { "new", "resolved", "cancelled", NULL };
	struct queue *queue = queue_of(call->muster);
	json_t *incident = find(call, call->name);
	const char *status = json_string_value(json_object_get(changes, "status"));
	bool reopens = incident_is(changes, "new");

	if (incident && status && text_index(statuses, status) < 0)
		incident = muster_refuse(call, 422, "status must be new, resolved or cancelled");
	else if (reopens && incident_is_open(incident) && !incident_is(incident, "new"))
		incident = muster_refuse(call, 409, "%s is on its way or there; stop its job first",
					 json_get_text(incident, "assigned_to"));
	else if (reopens && json_object_set_new(changes, "owner", muster_owner(call)) != 0)
		incident = NULL;
	if (!incident) {
		json_decref(changes);
		return NULL;
	}
	if (status)
		json_object_set_new(changes, "note",
				    json_sprintf("%s by %s", reopens ? "reopened" : status,
						 call->operator_name));
	if (reopens)
		json_object_update_new(changes, json_pack("{sn sn s[] sb}", "assigned_to", "job",
							  "tried", "manual", false));
	queue->worth_trying |= reopens;
	queue->jobs_changed |= reopens;
	return queue_change(queue, incident, changes) ? json_incref(incident) : not_stored(call);
}

static json_t *change_incident(struct muster_call *call)
{
	return change(call, json_copy(call->body));
}

static json_t *resolve(struct muster_call *call)
{
	return change(call, json_pack("{ss}", "status", "resolved"));
}

static json_t *clear(struct muster_call *call)
{
	return json_pack("{si}", "cleared", (int)queue_prune(queue_of(call->muster), 0));
}

static json_t *most_urgent_waiting(struct muster_call *call)
{
	json_t *by_priority = list_open(call), *found = NULL;

	for (size_t i = 0; !found && i < json_array_size(by_priority); i++)
		if (incident_is(json_array_get(by_priority, i), "new"))
			found = json_array_get(by_priority, i);
	json_decref(by_priority);
	return found ?: muster_refuse(call, 409, "no incident is waiting");
}

static json_t *trigger(struct muster_call *call)
{
	const char *id = json_get_text(call->body, "incident_id");
	json_t *incident = *id ? find(call, id) : most_urgent_waiting(call);

	return incident && assign_now(queue_of(call->muster), incident,
				      json_get_text(call->body, "drone"), call)
		       ? json_incref(incident)
		       : NULL;
}

/* Settings */

static json_t *show_status(struct muster_call *call)
{
	json_t *status = json_deep_copy(queue_of(call->muster)->settings), *open = list_open(call);
	json_t *endurance = choice_default_endurance();
	int waiting = 0;

	for (size_t i = 0; i < json_array_size(open); i++)
		waiting += incident_is(json_array_get(open, i), "new");
	json_object_update_recursive(endurance, json_object_get(status, "endurance"));
	json_object_del(status, "hooks");
	json_object_del(status, "last_id");
	json_object_update_new(status, json_pack("{si si so}", "waiting", waiting, "active",
						 (int)json_array_size(open) - waiting, "endurance",
						 endurance));
	json_decref(open);
	return status;
}

static json_t *set(struct muster_call *call, json_t *changes)
{
	queue_of(call->muster)->worth_trying = true;
	return queue_set(queue_of(call->muster), changes) ? show_status(call) : not_stored(call);
}

static json_t *set_mode(struct muster_call *call)
{
	static const char *const modes[] = { "auto", "manual", NULL };

	if (json_object_get(call->body, "mode") &&
	    text_index(modes, json_get_text(call->body, "mode")) < 0)
		return muster_refuse(call, 422, "mode must be auto or manual");
	return set(call, json_incref(call->body));
}

static json_t *pause_sending(struct muster_call *call)
{
	return set(call, json_pack("{sb}", "paused", true));
}

static json_t *resume_sending(struct muster_call *call)
{
	return set(call, json_pack("{sb}", "paused", false));
}

static json_t *set_endurance(struct muster_call *call)
{
	const json_t *figures = call->body;

	if (!name_is_valid(call->name))
		return muster_refuse(call, 422, "name a vehicle, or multirotor, plane or rover");
	if ((json_object_get(figures, "empty_volts") || json_object_get(figures, "full_volts")) &&
	    !(json_get_number(figures, "empty_volts") < json_get_number(figures, "full_volts")))
		return muster_refuse(call, 422,
				     "give empty_volts and a higher full_volts together");

	json_t *all = json_copy(json_object_get(queue_of(call->muster)->settings, "endurance"));

	if (json_object_size(figures))
		json_object_set(all, call->name, call->body);
	else
		json_object_del(all, call->name);
	return set(call, json_pack("{so}", "endurance", all));
}

static const struct muster_arg change_members[] = {
	{ "status", MUSTER_TEXT, false, NULL, 0, 0, NULL },
	{ "type", MUSTER_TEXT, false, NULL, 1, 40, NULL },
	{ "priority", MUSTER_INTEGER, false, NULL, 1, 5, NULL },
	{ "description", MUSTER_TEXT, false, NULL, 0, 1000, NULL },
	{ 0 },
};

static const struct muster_arg trigger_members[] = {
	{ "incident_id", MUSTER_TEXT, false, NULL, 0, 20, NULL },
	{ "drone", MUSTER_TEXT, false, NULL, 0, 32, NULL },
	{ 0 },
};

static const struct muster_arg mode_members[] = {
	{ "mode", MUSTER_TEXT, false, NULL, 0, 0, NULL },
	{ "altitude", MUSTER_NUMBER, false, NULL, 5, 120, NULL },
	{ "scene_seconds", MUSTER_NUMBER, false, NULL, 0, 1800, NULL },
	{ 0 },
};

static const struct muster_arg endurance_members[] = {
	{ "speed", MUSTER_NUMBER, false, NULL, 0.1, 100, NULL },
	{ "minutes", MUSTER_NUMBER, false, NULL, 1, 10000, NULL },
	{ "reserve", MUSTER_NUMBER, false, NULL, 0, 90, NULL },
	{ "empty_volts", MUSTER_NUMBER, false, NULL, 1, 1000, NULL },
	{ "full_volts", MUSTER_NUMBER, false, NULL, 1, 1000, NULL },
	{ 0 },
};

const struct muster_route dispatch_routes[] = {
	{ "GET", "/api/incidents", list_all, NULL },
	{ "POST", "/api/incidents", raise_incident, NULL },
	{ "GET", "/api/incidents/active", list_open, NULL },
	{ "GET", "/api/incidents/{name}", show_incident, NULL },
	{ "PATCH", "/api/incidents/{name}", change_incident, change_members },
	{ "GET", "/api/dispatch/status", show_status, NULL },
	{ "GET", "/api/dispatch/mode", show_status, NULL },
	{ "POST", "/api/dispatch/mode", set_mode, mode_members },
	{ "POST", "/api/dispatch/trigger", trigger, trigger_members },
	{ "POST", "/api/dispatch/pause", pause_sending, NULL },
	{ "POST", "/api/dispatch/resume", resume_sending, NULL },
	{ "POST", "/api/dispatch/clear", clear, NULL },
	{ "POST", "/api/dispatch/resolve/{name}", resolve, NULL },
	{ "PUT", "/api/dispatch/endurance/{name}", set_endurance, endurance_members },
	{ "GET", "/api/hooks", hooks_list, NULL },
	{ "POST", "/api/hooks/{name}", hooks_issue, NULL },
	{ "DELETE", "/api/hooks/{name}", hooks_remove, NULL },
	{ "POST", "/hook", hooks_receive, NULL },
	{ 0 },
};

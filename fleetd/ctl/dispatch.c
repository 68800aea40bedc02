/* The verbs of the dispatch plugin. */
#include "fleetd/ctl/place.h"
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define API "/plugins/dispatch/api"

/* Sets the member that is named like the flag in the JSON object `target`. */
static bool flag_member(const struct flag *flag, const char *text, struct error *error UNUSED)
{
	json_object_set_new(flag->target, flag->name, json_foreign_text(text));
	return true;
}

static void print_incident(const json_t *incident)
{
	const json_t *location = json_object_get(incident, "location");
	const json_t *passed = json_object_get(incident, "passed_over");
	static const char *const lines[] = { "description", "note" };

	screen_line(STYLE_BOLD, "incident %s: %s, priority %.0f, at %.6f,%.6f: %s",
		    words_member(incident, "id"), words_member(incident, "type"),
		    json_get_number(incident, "priority"), json_get_number(location, "lat"),
		    json_get_number(location, "lon"), words_member(incident, "status"));
	for (size_t i = 0; i < ARRAY_LEN(lines); i++)
		if (*json_get_text(incident, lines[i]))
			screen_line(STYLE_PLAIN, "%s", json_get_text(incident, lines[i]));
	if (*json_get_text(incident, "job"))
		screen_line(STYLE_PLAIN, "job %s", json_get_text(incident, "job"));
	for (size_t i = 0; i < json_array_size(passed); i++)
		screen_line(STYLE_DIM, "not %s: %s",
			    words_member(json_array_get(passed, i), "drone"),
			    words_member(json_array_get(passed, i), "reason"));
}

/* A sighting's id starts with a vehicle's name, and so with a letter. */
static void read_place(struct ctl *ctl, json_t *body)
{
	const char *origin = json_string_value(json_object_get(body, "origin"));

	if (ctl->operands[0][0] >= 'a' && !ctl->operands[1]) {
		json_object_set_new(body, "sighting", json_foreign_text(ctl->operands[0]));
		return;
	}

	json_t *place =
		place_read_one(ctl, ctl->operands, origin ? ctl_vehicle(ctl, origin) : NULL);

	if (json_object_get(place, "altitude"))
		usage_error(ctl->program, "an incident has no height");
	json_object_update_new(body, place);
}

int ctl_dispatch(struct ctl *ctl)
{
	json_t *body = json_object();
	const struct flag flags[] = {
		{ "origin", "VEHICLE", "metres count from its home", flag_member, .target = body },
		{ "priority", "1-5", "1 is the most urgent", ctl_flag_argument, .target = body },
		{ "type", "WORD", "such as fire", flag_member, .target = body },
		{ "description", "TEXT", "what has happened", flag_member, .target = body },
		{ "kind", "KIND", "only an aircraft, multirotor, plane or rover", flag_member,
		  .target = body },
		{ "drone", "VEHICLE", "only this one", flag_member, .target = body },
		{ "site", "SITE", "only one of this site", flag_member, .target = body },
		{ 0 },
	};

	ctl_parse(ctl, flags);
	read_place(ctl, body);

	/* The plugin tries to send a vehicle before it answers its next call. */
	json_t *raised = ctl_send(ctl, HTTP_POST, body, API "/incidents");
	struct error ignored;
	json_t *now = ctl_try_get(ctl, &ignored, API "/incidents/%s", json_get_text(raised, "id"));

	ctl_show(ctl, now ?: json_incref(raised), print_incident);
	json_decref(raised);
	return EXIT_SUCCESS;
}

static void print_incidents(const json_t *list)
{
	static const char *const keys[] = { "type", "status", "assigned_to", "created_at", "note" };
	struct text_table *table =
		text_table_new("lrlllll", "ID\tPRIORITY\tTYPE\tSTATUS\tVEHICLE\tRAISED\tNOTE");

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *incident = json_array_get(list, i);

		text_table_add(table, STYLE_BOLD, "%s", words_member(incident, "id"));
		text_table_add(table, STYLE_PLAIN, "%.0f", json_get_number(incident, "priority"));
		for (size_t k = 0; k < ARRAY_LEN(keys); k++)
			text_table_add(table, STYLE_PLAIN, "%s", words_member(incident, keys[k]));
	}
	text_table_print(table);
}

static void print_status(const json_t *status)
{
	json_t *figures;
	const char *name;

	screen_line(STYLE_PLAIN,
		    "mode %s%s; %.0f waiting, %.0f being answered; %g m, %g s on the scene",
		    words_member(status, "mode"), json_get_bool(status, "paused") ? ", paused" : "",
		    json_get_number(status, "waiting"), json_get_number(status, "active"),
		    json_get_number(status, "altitude"), json_get_number(status, "scene_seconds"));
	json_object_foreach(json_object_get(status, "endurance"), name, figures) {
		const char *key;
		json_t *value;

		screen_print(STYLE_DIM, "%s:", name);
		json_object_foreach(figures, key, value)
			screen_print(STYLE_DIM, " %s=%g", key, json_number_value(value));
		putchar('\n');
	}
}

static void print_hooks(const json_t *answer)
{
	if (*json_get_text(answer, "key")) {
		ctl_note("POST incidents to /api/v1/hooks/dispatch with this key, shown only this "
			 "once");
		screen_line(STYLE_PLAIN, "%s", json_get_text(answer, "key"));
	} else if (json_is_object(answer)) {
		words_print_removed(answer);
	}
	for (size_t i = 0; i < json_array_size(answer); i++)
		screen_line(STYLE_PLAIN, "%s, made by %s at %s",
			    words_member(json_array_get(answer, i), "name"),
			    words_member(json_array_get(answer, i), "by"),
			    words_member(json_array_get(answer, i), "created"));
}

enum { LIST, SHOW, SEND, RESOLVE, CANCEL, REOPEN, STATUS, SET, ENDURANCE, HOOK, UNHOOK };

static json_t *act_on_incident(struct ctl *ctl, int action)
{
	const char *status = action == RESOLVE	? "resolved"
			     : action == CANCEL ? "cancelled"
						: "new";
	int64_t number;
	char id[24];

	if (!text_to_integer(ctl->operands[1], &number) || number < 1)
		usage_error(ctl->program, "an incident's id is a number");
	TEXT_SET(id, "%03lld", (long long)number);
	if (action == SHOW)
		return ctl_get(ctl, API "/incidents/%s", id);
	if (action != SEND)
		return ctl_send(ctl, HTTP_PATCH, json_pack("{ss}", "status", status),
				API "/incidents/%s", id);
	return ctl_send(ctl, HTTP_POST,
			json_pack("{ss ss*}", "incident_id", id, "drone",
				  ctl->operands[2] ? ctl_vehicle(ctl, ctl->operands[2]) : NULL),
			API "/dispatch/trigger");
}

static json_t *act_on_settings(struct ctl *ctl, int action)
{
	if (action == STATUS)
		return ctl_get(ctl, API "/dispatch/status");
	if (action == SET)
		return ctl_send(ctl, HTTP_POST, ctl_arguments(ctl, ctl->operands + 1),
				API "/dispatch/mode");
	return ctl_send(ctl, HTTP_PUT, ctl_arguments(ctl, ctl->operands + 2),
			API "/dispatch/endurance/%s", ctl_vehicle(ctl, ctl->operands[1]));
}

static json_t *act_on_hooks(struct ctl *ctl, int action)
{
	if (!ctl->operands[1])
		return ctl_get(ctl, API "/hooks");
	return ctl_send(ctl, action == HOOK ? HTTP_POST : HTTP_DELETE, NULL, API "/hooks/%s",
			ctl_name(ctl, "hook", ctl->operands[1]));
}

int ctl_incidents(struct ctl *ctl)
{
	static const struct ctl_action actions[] = {
		{ "list", "nothing", 0, 0 },
		{ "show", "ID", 1, 1 },
		{ "send", "ID [VEHICLE]", 1, 2 },
		{ "resolve", "ID", 1, 1 },
		{ "cancel", "ID", 1, 1 },
		{ "reopen", "ID", 1, 1 },
		{ "status", "nothing", 0, 0 },
		{ "set", "KEY=VALUE...", 1, INT_MAX },
		{ "endurance", "VEHICLE [KEY=VALUE...]", 1, INT_MAX },
		{ "hook", "[NAME]", 0, 1 },
		{ "unhook", "NAME", 1, 1 },
		{ 0 },
	};
	bool all = false;
	const struct flag flags[] = {
		{ "all", NULL, "also list the closed ones", .target = &all },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	int action = ctl_action(ctl, actions);

	if (action == LIST)
		ctl_show(ctl, ctl_get(ctl, API "/incidents%s", all ? "" : "/active"),
			 print_incidents);
	else if (action < STATUS)
		ctl_show(ctl, act_on_incident(ctl, action), print_incident);
	else if (action < HOOK)
		ctl_show(ctl, act_on_settings(ctl, action), print_status);
	else
		ctl_show(ctl, act_on_hooks(ctl, action), print_hooks);
	return EXIT_SUCCESS;
}

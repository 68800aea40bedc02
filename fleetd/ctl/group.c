/* The verbs for many vehicles at once. */
#include "fleetd/ctl/screen.h"
#include "fleetd/ctl/verbs.h"

#include <stdlib.h>
#include <string.h>

/* Longer than fleetd waits for an arbiter and then for a vehicle. */
enum { GROUP_TIMEOUT_MS = 50000 };

static const char *outcome_words(const char *fate)
{
	return strcmp(fate, "sent_home") == 0 ? "stopped, sent home" : fate;
}

static void print_results(const json_t *answer)
{
	const json_t *results = json_object_get(answer, "results");
	struct text_table *table = text_table_new("lll", "VEHICLE\tOK\tMESSAGE");

	for (size_t i = 0; i < json_array_size(results); i++) {
		const json_t *result = json_array_get(results, i);
		const json_t *job = json_object_get(result, "job");
		const char *message = json_get_text(result, "message");
		bool ok = json_get_bool(result, "ok");

		text_table_add(table, STYLE_PLAIN, "%s", json_get_text(result, "drone"));
		text_table_add(table, ok ? STYLE_GREEN : STYLE_RED, "%s", ok ? "yes" : "no");
		if (json_is_object(job))
			text_table_add(table, STYLE_PLAIN, "%s (%s job %s: %s)", message,
				       json_get_text(job, "plugin"), json_get_text(job, "id"),
				       outcome_words(json_get_text(job, "fate")));
		else
			text_table_add(table, STYLE_PLAIN, "%s", message);
	}
	text_table_print(table);
}

/* Takes over the body, and adds the vehicles that follow the first operand. */
static int call_group(struct ctl *ctl, enum http_method method, const char *path, json_t *body)
{
	if (ctl->operands[1])
		json_object_set_new(body, "drones", json_array());
	for (char **name = ctl->operands + 1; *name; name++)
		json_array_append_new(json_object_get(body, "drones"),
				      json_string(ctl_vehicle(ctl, *name)));

	json_t *answer = ctl_call(
		ctl, &(struct fleet_request){ method, path, body, .timeout_ms = GROUP_TIMEOUT_MS });
	bool ok = json_get_bool(answer, "ok");

	json_decref(body);
	ctl_show(ctl, answer, print_results);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int ctl_all(struct ctl *ctl)
{
	static const char *const actions[] = { "hold", "home", "release", NULL };
	static const char *const paths[] = { "/fleet/hold", "/fleet/return_home",
					     "/fleet/release" };

	ctl_parse(ctl, NULL);

	int action = text_index(actions, ctl->operands[0]);

	if (action < 0)
		usage_error(ctl->program, "expected hold, home or release, not '%s'",
			    ctl->operands[0]);
	return call_group(ctl, HTTP_POST, paths[action], json_object());
}

int ctl_service(struct ctl *ctl)
{
	static const char *const policies[] = { "finish", "stop", "return", NULL };
	const char *reason = NULL;
	int policy = 0;
	bool all = false;
	const struct flag flags[] = {
		{ "all", NULL, "every vehicle", .target = &all },
		{ "reason", "TEXT", "why it is out of service", flag_text, .target = &reason },
		{ "jobs", "WHAT", "jobs under way finish, stop or return", flag_choice, &policy,
		  "finish", .choices = policies },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	bool in = strcmp(ctl->operands[0], "in") == 0;

	if (!in && strcmp(ctl->operands[0], "out") != 0)
		usage_error(ctl->program, "expected in or out, not '%s'", ctl->operands[0]);
	if (ctl->operands[1] ? all : !all && !ctl->site)
		usage_error(ctl->program, "give vehicles, or --site, or --all");
	return call_group(ctl, HTTP_PUT, "/fleet/service",
			  json_pack("{sb so ss}", "in_service", in, "reason",
				    json_foreign_text(reason), "jobs", policies[policy]));
}

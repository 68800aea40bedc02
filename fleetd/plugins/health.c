/* Health checks of the plugins' services, for GET /modules. */
#include "fleetd/plugins/health.h"

#include <stdlib.h>

enum { TIMEOUT_MS = 2000, MAX_OPEN_PER_PLUGIN = 8 };

struct round {
	json_t *services;
	size_t waiting;
	health_done *done;
	void *context;
};

struct check {
	struct round *round;
	struct plugin *plugin;
	json_t *service; /* in the round's list */
};

static void count_answer(struct round *round)
{
	if (--round->waiting)
		return;
	round->done(round->context, round->services);
	free(round);
}

static void set_problem(json_t *service, const char *problem)
{
	json_object_set_new(service, "alive", json_boolean(!problem));
	json_object_set_new(service, "problem", problem ? json_foreign_text(problem) : json_null());
}

static void on_response(const struct http_response *response, void *context)
{
	struct check *check = context;
	bool answered = response->outcome == HTTP_ANSWERED || response->outcome == HTTP_TOO_LARGE;

	check->plugin->health_checks--;
	set_problem(check->service, answered ? NULL : response->problem);
	count_answer(check->round);
	free(check);
}

/* Any answer will do, also 404 from a plugin that has no such route. */
static void ask(struct plugins *plugins, const struct check *check)
{
	const struct http_call_options options = { .method = HTTP_GET,
						   .target = "/health",
						   .timeout_ms = TIMEOUT_MS };

	/* Health checks of a hung plugin must not use up the connections that its jobs need. */
	if (check->plugin->health_checks == MAX_OPEN_PER_PLUGIN) {
		set_problem(check->service, "earlier checks are still unanswered");
		return;
	}
	check->plugin->health_checks++;
	check->round->waiting++;
	plugins_call(plugins, check->plugin, NULL, &options, on_response,
		     xmemdup(check, sizeof(*check)));
}

void health_check_plugins(struct plugins *plugins, health_done *done, void *context)
{
	struct round *round = NEW(struct round);
	json_t *all = plugins_describe(plugins), *each;
	size_t i;

	/* The extra count keeps the round open until every plugin has been asked. */
	*round = (struct round){ must(json_array()), 1, done, context };
	json_array_foreach(all, i, each) {
		struct plugin *plugin = plugins_find(plugins, json_get_text(each, "id"));

		if (plugin_is_only_onboard(plugin))
			continue;

		json_t *service = must(json_pack("{ss sO sO}", "id", plugin->id, "name",
						 json_object_get(each, "name"), "version",
						 json_object_get(each, "version")));

		json_object_set_new(service, "expected",
				    json_boolean(plugin->announced_url || plugin_service(plugin)));
		json_array_append_new(round->services, service);
		ask(plugins, &(struct check){ round, plugin, service });
	}
	json_decref(all);
	count_answer(round);
}

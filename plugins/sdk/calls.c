/* What a plugin serves: fleetd's calls, its reports and script, and its own routes. */
#include "libcommon/base/file.h"
#include "plugins/sdk/args.h"
#include "plugins/sdk/job.h"
#include "plugins/sdk/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SCRIPT_BYTES = 4 << 20 };

/* A route as the server and the check of signatures need it. */
struct binding {
	struct http_route table[2];
	struct muster *muster;
	enum auth_callers callers;
	http_handler *handle;
	const struct muster_route *route; /* if it is one of the plugin's own */
};

static void start_job(struct http_request *request, void *context)
{
	struct muster *muster = context;
	struct error error;
	json_t *body = http_request_json(request, &error);
	struct muster_job *job =
		body ? job_new(muster, json_object_get(body, "job"), json_object_get(body, "args"),
			       json_object_get(body, "limited_to"), &error)
		     : NULL;

	if (!job) {
		http_reply_error(request, 422, "%s", error.text);
		return;
	}

	struct muster_job *twin = service_find_job(muster, job->id);

	if (twin && !twin->rejoined) {
		job_free(job);
		http_reply_error(request, 409, "this job already runs");
		return;
	}
	/* The job was listed as active before this call to start it arrived. */
	if (twin)
		job_stop(twin);

	json_t *accepted = json_pack("{ss s{ss}}", "text", "", "links", "report", job->id);

	if (service_launch(muster, job))
		http_reply_json(request, 200, json_incref(accepted));
	else
		http_reply_error(request, 503, "the plugin cannot run more than its %zu jobs",
				 muster->job_count);
	json_decref(accepted);
}

static void show_job(struct http_request *request, void *context)
{
	const struct muster_job *job = service_find_job(context, http_request_param(request, "id"));

	if (job)
		http_reply_json(request, 200,
				json_pack("{ss ss}", "id", job->id, "drone", job->drone));
	else
		http_reply_error(request, 404, "this plugin runs no such job");
}

static void stop_job(struct http_request *request, void *context)
{
	struct muster_job *job = service_find_job(context, http_request_param(request, "id"));

	if (job)
		job_stop(job);
	http_reply_json(request, 200, json_pack("{sb}", "ok", true));
}

static void show_args(struct http_request *request, void *context)
{
	const struct muster *muster = context;

	http_reply_json(request, 200, args_describe(muster->plugin->args));
}

static void show_photo(struct http_request *request, void *context)
{
	const struct muster *muster = context;
	const char *id = http_request_param(request, "id");
	char *suffix;
	long number = strtol(http_request_param(request, "file"), &suffix, 10);
	size_t length;
	char *jpeg = job_id_is_valid(id) && strcmp(suffix, ".jpg") == 0
			     ? archive_photo(muster->archive, id, number, &length)
			     : NULL;

	if (jpeg)
		http_reply_bytes(request, 200, "image/jpeg", jpeg, length);
	else
		http_reply_error(request, 404, "no such photo was taken, or it is no longer kept");
	free(jpeg);
}

/* An installed plugin's is under share/muster, and any other's beside its program. */
static char *find_script(const struct muster *muster)
{
	char relative[NAME_SIZE + 32];

	if (muster->ui_file)
		return xstrdup(muster->ui_file);
	TEXT_SET(relative, "plugins/%s/ui/job.js", muster->plugin->id);

	char *path = file_shared_path(relative);
	char *program = access(path, F_OK) == 0 ? NULL : realpath("/proc/self/exe", NULL);

	if (program) {
		free(path);
		path = xasprintf("%.*s/ui/job.js", (int)(strrchr(program, '/') - program), program);
	}
	free(program);
	return path;
}

static void show_script(struct http_request *request, void *context)
{
	char *path = find_script(context);
	struct error error;
	size_t length;
	char *script = file_read_text(path, MAX_SCRIPT_BYTES, &length, &error);

	if (script)
		http_reply_bytes(request, 200, "text/javascript; charset=utf-8", script, length);
	else
		http_reply_error(request, 404, "this plugin has no script: %s", error.text);
	free(script);
	free(path);
}

static void run_plugin_route(struct http_request *request, void *context)
{
	const struct muster *muster = context;
	const struct binding *binding = *(struct binding **)http_request_note(request);

	handlers_call(muster->handlers, request, binding->route);
}

static void on_call(struct http_request *request, void *context)
{
	struct binding *binding = context;

	*(struct binding **)http_request_note(request) = binding;
	auth_admit(binding->muster->auth, request, binding->callers, binding->handle);
}

static void on_health(struct http_request *request, void *context UNUSED)
{
	http_reply_json(request, 200, json_pack("{sb}", "ok", true));
}

static size_t count_routes(const struct muster_route *routes)
{
	size_t count = 0;

	while (routes && routes[count].method)
		count++;
	return count;
}

static void bind_routes(struct binding **next, const struct muster_route *routes)
{
	for (const struct muster_route *route = routes; route && route->method; route++) {
		enum http_method method = plugin_api_method(route->method);

		if (!method)
			log_fatal("%s: no such method: %s", route->path, route->method);
		*(*next)++ = (struct binding){ .table = { { method, route->path } },
					       .callers = AUTH_OPERATORS_TOO,
					       .handle = run_plugin_route,
					       .route = route };
	}
}

void calls_serve(struct muster *muster)
{
	static const struct http_route unsigned_routes[] = {
		{ HTTP_GET, "/health", .handle = on_health },
		{ 0 },
	};
	static const struct http_route on_the_loop[] = {
		{ HTTP_POST, "/jobs", start_job, AUTH_FLEETD_ONLY },
		{ HTTP_GET, "/jobs/{id}", show_job, AUTH_FLEETD_ONLY },
		{ HTTP_POST, "/jobs/{id}/stopped", stop_job, AUTH_FLEETD_ONLY },
		{ HTTP_GET, "/args", show_args, AUTH_OPERATORS_TOO },
		{ HTTP_GET, "/ui/job.js", show_script, AUTH_OPERATORS_TOO },
		{ HTTP_GET, "/reports/{id}/photos/{file}", show_photo, AUTH_OPERATORS_TOO },
	};
	struct binding *next = xcalloc(ARRAY_LEN(on_the_loop) + count_routes(report_routes) +
					       count_routes(muster->plugin->routes),
				       sizeof(*next));

	muster->bindings = next;
	for (size_t i = 0; i < ARRAY_LEN(on_the_loop); i++)
		*next++ = (struct binding){ .table = { on_the_loop[i] },
					    .callers = on_the_loop[i].access,
					    .handle = on_the_loop[i].handle };
	bind_routes(&next, report_routes);
	bind_routes(&next, muster->plugin->routes);
	http_server_route(muster->server, unsigned_routes, NULL);
	for (struct binding *binding = muster->bindings; binding < next; binding++) {
		binding->muster = muster;
		binding->table[0].handle = on_call;
		http_server_route(muster->server, binding->table, binding);
	}
}

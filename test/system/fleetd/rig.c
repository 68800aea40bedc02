#include "test/system/fleetd/rig.h"

#include "libcommon/base/file.h"
#include "libcommon/http/server.h"
#include "libcommon/http/signature.h"
#include "test/support/loopback.h"

#include <event2/event.h>
#include <pthread.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

struct rig rig;

static struct {
	struct event_base *base;
	struct http_server *server;
	pthread_t thread;
	pthread_mutex_t lock; /* of the checker */
	struct signature_checker *checker;
	struct http_request *held[512];
	size_t held_count;
	atomic_bool stopping;
} plugin = { .lock = PTHREAD_MUTEX_INITIALIZER };

static bool guard(struct http_request *request, int access UNUSED, void *context UNUSED)
{
	struct signed_call call = {
		.method = http_request_method(request),
		.target = http_request_target(request),
		.plugin = "survey",
		.operator_name = http_request_header(request, OPERATOR_HEADER),
	};
	bool from_fleetd = http_request_header(request, "X-DroneOS-Caller");

	call.body = http_request_body(request, &call.length);
	pthread_mutex_lock(&plugin.lock);

	enum signature_verdict verdict =
		signature_check(plugin.checker, &call,
				http_request_header(request, SIGNATURE_HEADER), clock_wall_ms());

	pthread_mutex_unlock(&plugin.lock);
	if (verdict == SIGNATURE_GOOD && from_fleetd == !call.operator_name &&
	    !http_request_bearer(request))
		return true;
	http_reply_error(request, 403, "not a proper call from fleetd");
	return false;
}

/* The answer suits every kind of call, and tells what the call was. */
static void answer(struct http_request *request, int status, atomic_int *count)
{
	struct error ignored;

	if (status != RIG_HANGS)
		http_reply_json(request, status,
				json_pack("{ss ss s{ss} ss ss? sO?}", "detail", "too windy", "text",
					  "warming up", "links", "report", "r1", "target",
					  http_request_target(request), "operator",
					  http_request_header(request, OPERATOR_HEADER), "body",
					  http_request_json(request, &ignored)));
	else if (plugin.held_count < ARRAY_LEN(plugin.held))
		plugin.held[plugin.held_count++] = request;
	++*count;
}

static void on_start(struct http_request *request, void *context UNUSED)
{
	answer(request, rig.start_status, &rig.starts);
	while (rig.stalls)
		usleep(1000);
}

static void on_probe(struct http_request *request, void *context UNUSED)
{
	const char *id = rig.unprobed;

	if (id && strstr(http_request_target(request), id))
		rig.unprobed = NULL;
	answer(request, rig.probe_status, &rig.probes);
}

static void on_stop(struct http_request *request, void *context UNUSED)
{
	answer(request, rig.stop_status, &rig.stops);
}

static void on_other(struct http_request *request, void *context UNUSED)
{
	answer(request, rig.other_status, &rig.others);
}

static const struct http_route routes[] = {
	{ HTTP_POST, "/jobs", on_start, 0 },
	{ HTTP_GET, "/jobs/{id}", on_probe, 0 },
	{ HTTP_POST, "/jobs/{id}/stopped", on_stop, 0 },
	{ HTTP_ANY, "/{rest...}", on_other, 0 },
	{ 0 },
};

static void *serve(void *context UNUSED)
{
	while (!plugin.stopping) {
		event_base_loopexit(plugin.base, &(struct timeval){ .tv_usec = 20000 });
		event_base_dispatch(plugin.base);
	}
	return NULL;
}

static void start_plugin(void)
{
	struct address address = loopback_any_port();
	struct error error;

	ck_assert_int_ge(sodium_init(), 0);
	plugin.base = must(event_base_new());
	plugin.checker = signature_checker_new(clock_wall_ms());
	plugin.server = http_server_new(plugin.base, &address,
					&(struct http_server_options){ .guard = guard }, &error);
	ck_assert_msg(plugin.server, "%s", error.text);
	http_server_route(plugin.server, routes, NULL);
	rig.start_status = rig.probe_status = rig.stop_status = rig.other_status = 200;
	ck_assert_int_eq(pthread_create(&plugin.thread, NULL, serve, NULL), 0);
}

void rig_announce(void)
{
	const char *body =
		test_text("{\"url\":\"%s\"}", loopback_url(http_server_address(plugin.server)));

	/* fleetd may call at once, so the key must be in place before that call is checked. */
	pthread_mutex_lock(&plugin.lock);

	const json_t *reply = API_EXPECT(&rig.survey, 200, "PUT", "/me/service", body);

	ck_assert(signature_checker_trust(plugin.checker, json_get_text(reply, "public_key")));
	pthread_mutex_unlock(&plugin.lock);
	ck_assert_str_eq(json_get_text(reply, "plugin"), "survey");
}

const char *rig_get(const char *path)
{
	return api_call(&rig.stack.admin, "GET", path, NULL).text;
}

bool rig_shows(const char *path, const char *part)
{
	return strstr(rig_get(path), part);
}

void rig_await_fleet(void)
{
	rig.survey = stack_plugin(&rig.stack, "survey");
	rig.ada.url = rig.bob.url = rig.vic.url = rig.stack.admin.url;
	WAIT_UNTIL(rig_shows("/drones/quad1", "\"hold\":true") &&
			   rig_shows("/drones/quad1", "\"trusted\":true") &&
			   rig_shows("/drones/quad2", "\"hold\":true"),
		   30);
}

void rig_start(void)
{
	const char *folder = rig.plugin_folder = test_folder();
	struct error error;

	ck_assert(file_make_folders(test_text("%s/survey", folder), &error));
	test_file(folder, "survey/droneos-plugin.json",
		  "{\"id\": \"survey\", \"operator\": \"surveyor\", \"needs\": [\"goto\"]}");
	rig.stack = stack_start(ARGS("--plugins", folder));
	rig.ada.token = stack_add_account(&rig.stack, "ada", "pilot");
	rig.bob.token = stack_add_account(&rig.stack, "bob", "pilot");
	rig.vic.token = stack_add_account(&rig.stack, "vic", "viewer");
	rig.quad2 = scripted_link_start(rig.stack.dir, "quad2");
	rig.quad1 = scripted_link_start(rig.stack.dir, "quad1");
	start_plugin();
	rig_await_fleet();
}

void rig_restart_fleetd(void)
{
	stack_start_fleetd(&rig.stack, NULL);
	rig_await_fleet();
}

void rig_stop(void)
{
	if (rig.quad1)
		scripted_link_stop(rig.quad1);
	scripted_link_stop(rig.quad2);
	process_stop_all();
	plugin.stopping = true;
	pthread_join(plugin.thread, NULL);
	http_server_free(plugin.server);
	for (size_t i = 0; i < plugin.held_count; i++)
		http_reply_error(plugin.held[i], 503, "gone");
	signature_checker_free(plugin.checker);
	event_base_free(plugin.base);
}

const char *rig_start_job(const char *vehicle)
{
	return json_get_text(API_EXPECT(&rig.ada, 200, "POST", test_text("/drones/%s/job", vehicle),
					"{\"plugin\":\"survey\",\"args\":{\"rows\":3}}"),
			     "id");
}

int rig_post(const struct api *api, const char *path, const char *header, const char *body)
{
	int fd = api_connect(api);

	dprintf(fd,
		"POST /api/v1%s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer "
		"%s\r\n%sContent-Length: %zu\r\n\r\n%s",
		path, api->token, header, strlen(body), body);
	return fd;
}

int rig_await_status(int fd)
{
	char line[sizeof("HTTP/1.1 200")] = "";

	ck_assert_int_eq(recv(fd, line, sizeof(line) - 1, MSG_WAITALL), sizeof(line) - 1);
	ASSERT_CONTAINS(line, "HTTP/1.1 ");
	close(fd);
	return (int)strtol(line + strlen("HTTP/1.1 "), NULL, 10);
}

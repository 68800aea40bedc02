#include "test/bench/fleetd/servers.h"

#include "libcommon/base/file.h"
#include "test/bench/fleetd/load.h"
#include "test/support/filled_history.h"
#include "test/support/fixture.h"
#include "test/support/loopback.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static int listen_anywhere(const char **url)
{
	struct address address = loopback_any_port();
	struct error error;
	int fd = address_listen(&address, SOCK_STREAM, &error);

	ck_assert_msg(fd >= 0, "%s", error.text);
	address = address_of_socket(fd);
	*url = loopback_url(&address);
	return fd;
}

struct process bare_server_start(void (*serve)(int listener, const void *context),
				 const void *context)
{
	struct process process = { 0 };
	int listener = listen_anywhere(&process.address);

	process.pid = fork();
	if (process.pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		signal(SIGPIPE, SIG_IGN);
		serve(listener, context);
		_exit(EXIT_SUCCESS);
	}
	ck_assert_int_gt(process.pid, 0);
	close(listener);
	return process;
}

void bare_server_stop(const struct process *process)
{
	if (process->pid > 0 && kill(process->pid, SIGKILL) == 0)
		waitpid(process->pid, NULL, 0);
}

static void reply_text(struct evhttp_request *request, void *text)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", HTTP_JSON);
	evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
	evhttp_send_reply(request, 200, NULL, NULL);
}

void bare_serve_text(int listener, const void *text)
{
	struct event_base *base = event_base_new();
	struct evhttp *evhttp = evhttp_new(base);

	evhttp_accept_socket(evhttp, listener);
	evhttp_set_gencb(evhttp, reply_text, (char *)text);
	event_base_dispatch(base);
}

static void start_droneos(struct server *server, const char *program, struct server_setup setup)
{
	const char *dir = test_folder(), *token_path = test_text("%s/admin.token", dir);

	close(listen_anywhere(&server->api.url));
	server->http = process_spawn(dir, ARGS(program, dir, strrchr(server->api.url, ':') + 1,
					       test_text("%d", setup.moving + setup.commanded),
					       test_text("%d", setup.log_entries),
					       server->plugin.address));
	server->http->foreign = true;
	WAIT_UNTIL(api_call(&server->api, "GET", "/drones", NULL).status == 401, 120);

	const char *token = fixture_text(token_path);

	server->api.token = test_text("%.*s", (int)strcspn(token, "\r\n"), token);
	load_open_fleet(dir, 0);
}

static void start_muster(struct server *server, struct server_setup setup)
{
	const char *plugins = test_folder();
	struct stack *stack = &server->stack;

	ck_assert(file_make_folders(test_text("%s/survey", plugins), &(struct error){ 0 }));
	test_file(plugins, "survey/droneos-plugin.json",
		  "{\"id\": \"survey\", \"operator\": \"surveyor\"}");
	*stack = stack_start(ARGS("--plugins", plugins));
	if (setup.log_entries) {
		process_stop(stack->fleetd);
		stack_sql(stack, filled_history_sql(1, setup.log_entries));
		stack_start_fleetd(stack, NULL);
	}
	server->api = stack->admin;
	server->http = stack->fleetd;

	const struct api plugin = stack_plugin(stack, "survey");

	API_EXPECT(&plugin, 200, "PUT", "/me/service",
		   test_text("{\"url\":\"%s\"}", server->plugin.address));
	load_start_fleet(stack, setup.moving);
	for (int i = 0; i < setup.commanded; i++) {
		const char *path = test_text("/drones/v%d", i);

		server->links[i] = scripted_link_start(stack->dir, test_text("v%d", i));
		WAIT_UNTIL(
			strstr(api_call(&server->api, "GET", path, NULL).text, "\"hold\":true") &&
				strstr(api_call(&server->api, "GET", path, NULL).text,
				       "\"trusted\":true"),
			30);
	}
}

bool server_start(struct server *server, enum server_kind kind, struct server_setup setup)
{
	const char *droneos = getenv("DRONEOS_SERVER");

	if (kind == SERVER_DRONEOS && !droneos)
		return false;
	*server = (struct server){
		.plugin = bare_server_start(
			bare_serve_text,
			"{\"text\":\"warming up\",\"links\":{\"report\":\"r1\"}}")
	};
	if (kind == SERVER_DRONEOS)
		start_droneos(server, droneos, setup);
	else
		start_muster(server, setup);
	return true;
}

void server_stop(struct server *server)
{
	for (size_t i = 0; i < SERVER_MAX_COMMANDED && server->links[i]; i++)
		scripted_link_stop(server->links[i]);
	load_stop_fleet();
	process_stop_all();
	bare_server_stop(&server->plugin);
}

double server_cpu_s(const struct server *server)
{
	const struct stack *stack = &server->stack;

	return process_cpu_s(server->http) +
	       (stack->jobd ? process_cpu_s(stack->jobd) + process_cpu_s(stack->brokerd) : 0);
}

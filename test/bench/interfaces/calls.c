/* One call through each interface. Only the call is timed, not the reading of its answer. */
#include "libcommon/bus/client.h"
#include "libcommon/http/websocket.h"
#include "test/bench/interfaces/rows.h"

#include <curl/curl.h>
#include <event2/event.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <wordexp.h>

enum { PATIENCE_MS = 30000, REQUEST_MS = 35000 };

struct exchange {
	const char *expect, *body, *as;
	FILE *answer;
	int64_t began_ns, ended_ns;
	bool ok;
};

static void end(struct exchange *exchange, bool ok)
{
	exchange->ended_ns = clock_now_ns();
	exchange->ok = ok;
}

static void call_api(struct exchange *exchange, const char *method, const char *path)
{
	static CURL *curl;
	long status = 0;

	curl = curl ?: must(curl_easy_init());
	curl_easy_reset(curl);
	curl_easy_setopt(curl, CURLOPT_URL,
			 test_text("%s%s%s", world.admin.url, path[1] == '/' ? "/" : "/api/v1/",
				   path + strspn(path, "/")));
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
	curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
	curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, exchange->as ?: world.admin.token);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange->answer);
	if (*exchange->body)
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, exchange->body);
	exchange->began_ns = clock_now_ns();
	curl_easy_perform(curl);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	end(exchange, status == 200);
}

static void hear(struct exchange *exchange, const void *bytes, size_t length)
{
	if (exchange->ok || !memmem(bytes, length, exchange->expect, strlen(exchange->expect)))
		return;
	end(exchange, true);
	fwrite(bytes, 1, length, exchange->answer);
}

static void on_socket_open(void *context)
{
	struct exchange *exchange = context;
	char *rest = (char *)test_text("%s", exchange->body);
	const char *method = strsep(&rest, " "), *path = strsep(&rest, " ");
	struct exchange cause = { .body = rest ?: "", .answer = exchange->answer };

	if (!path)
		return;
	call_api(&cause, method, path);
	exchange->began_ns = cause.began_ns;
}

static void on_socket_message(void *context, const void *bytes, size_t length, bool binary UNUSED)
{
	hear(context, bytes, length);
}

static void call_socket(struct exchange *exchange, struct event_base *base, const char *path)
{
	static const struct websocket_handlers handlers = { on_socket_open,
							    .on_message = on_socket_message };
	const struct http_header headers[] = {
		{ "Authorization", test_text("Bearer %s", world.admin.token) }, { 0 }
	};
	const struct websocket_options options = { world.admin.url, test_text("/api/v1%s", path),
						   .headers = headers };

	exchange->began_ns = clock_now_ns();

	struct websocket *socket = websocket_dial(base, &options, &handlers, exchange);

	LOOP_UNTIL(base, exchange->ok, PATIENCE_MS / 1000);
	websocket_free(socket);
}

static void on_bus_reply(void *context, const struct bus_reply *reply)
{
	struct exchange *exchange = context;

	end(exchange, reply->outcome == BUS_ANSWERED);
	fwrite(reply->payload ?: "", 1, reply->length, exchange->answer);
}

static void on_bus_message(void *context, const struct bus_message *message)
{
	hear(context, message->topic, strlen(message->topic));
}

static void call_bus(struct exchange *exchange, struct event_base *base, char *rest)
{
	const char *to = strsep(&rest, " ");
	struct bus *bus =
		bus_open(base, &(struct bus_options){ .dir = world.dir,
						      .class_name = exchange->as ?: "bench",
						      .quiet = true });

	LOOP_UNTIL(base, bus_is_connected(bus), PATIENCE_MS / 1000);
	exchange->began_ns = clock_now_ns();
	if (strcmp(to, "watch") == 0)
		bus_subscribe(bus, rest, on_bus_message, exchange);
	else
		bus_request(bus,
			    &(struct bus_request){ to, rest, REQUEST_MS, .on_reply = on_bus_reply,
						   .context = exchange },
			    exchange->body, strlen(exchange->body));
	LOOP_UNTIL(base, exchange->ended_ns, PATIENCE_MS / 1000);
	bus_close(bus);
}

/* Not process_run(): a fork of this process, with its thousand threads, would outlast the call. */
static void call_program(struct exchange *exchange, const char *line)
{
	const char *fleetctl = test_built("bin/fleetctl");
	const char *const environment[] = { test_text("MUSTER_DIR=%s", world.dir), NULL };
	posix_spawn_file_actions_t actions;
	int output[2] = { -1, -1 }, status = -1;
	char bytes[65536];
	wordexp_t words;
	pid_t pid;

	ck_assert(wordexp(line, &words, WRDE_NOCMD) == 0 && pipe2(output, O_CLOEXEC) == 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output[1], STDERR_FILENO);
	posix_spawn_file_actions_addchdir_np(&actions, world.dir);
	exchange->began_ns = clock_now_ns();

	int error = posix_spawnp(&pid, *line == 'f' ? fleetctl : words.we_wordv[0], &actions, NULL,
				 words.we_wordv, (char **)environment);

	close(output[1]);
	for (ssize_t got; (got = read(output[0], bytes, sizeof(bytes))) > 0;)
		fwrite(bytes, 1, (size_t)got, exchange->answer);
	end(exchange, !error && waitpid(pid, &status, 0) == pid && status == 0);
	close(output[0]);
	posix_spawn_file_actions_destroy(&actions);
	wordfree(&words);
}

static void call(struct exchange *exchange, const char *line)
{
	struct event_base *base = must(event_base_new());
	char *rest = (char *)test_text("%s", line);
	const char *first = strsep(&rest, " ");

	if (strcmp(first, "WS") == 0)
		call_socket(exchange, base, rest);
	else if (strcmp(first, "bus") == 0)
		call_bus(exchange, base, rest);
	else if (*first < 'a')
		call_api(exchange, first, rest);
	else
		call_program(exchange, line);
	event_base_free(base);
}

static const char *requoted(const char *pattern)
{
	return test_requote(world_text(pattern ?: ""));
}

static void keep(const char *order, const char *answer)
{
	char *rest = (char *)test_text("%s", order);
	const char *word = strsep(&rest, "=");
	json_t *whole = json_loads(answer, 0, NULL), *value = json_array_get(whole, 0) ?: whole;

	while (rest)
		value = json_object_get(value, strsep(&rest, "."));
	ck_assert_msg(value, "no %s in %.300s", order, answer);
	world_set(word, json_is_string(value) ? basename(json_string_value(value))
					      : test_text("%lld", json_integer_value(value)));
	json_decref(whole);
}

double calls_make(const struct row *row)
{
	int64_t give_up_ms = clock_now_ms() + (row->until ? PATIENCE_MS : 0), began_ns = 0;

	for (;; usleep(1000)) {
		char *answer;
		size_t length;
		struct exchange exchange = { requoted(row->expect), requoted(row->body),
					     row->as ? world_text(row->as) : NULL,
					     .answer = must(open_memstream(&answer, &length)) };

		call(&exchange, world_text(row->call));
		fclose(exchange.answer);
		began_ns = began_ns ?: exchange.began_ns;

		bool ok = exchange.ok &&
			  memmem(answer, length, exchange.expect, strlen(exchange.expect));

		ck_assert_msg(ok || clock_now_ms() < give_up_ms, "%s: expected %s, and got %.1500s",
			      row->call, exchange.expect, answer);
		if (ok && row->keep)
			keep(row->keep, answer);
		free(answer);
		if (ok)
			return (double)(exchange.ended_ns - began_ns) / 1e6;
	}
}

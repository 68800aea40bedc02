#include "libcommon/http/server.h"
#include "test/system/broker/uplink_cloud.h"

#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

struct member {
	struct stand_in *cloud;
	struct websocket *socket;
	char party[128];
	bool station;
};

struct stand_in {
	struct event_base *base;
	struct tls *tls;
	struct http_server *server;
	struct member members[8];
	int port;
	pthread_t thread;
	atomic_bool stopping, stalled, parked;
};

static bool form_has(struct http_request *request, const char *part)
{
	size_t length;
	const void *form = http_request_body(request, &length);

	return memmem(form, length, part, strlen(part));
}

static void on_login(struct http_request *request, void *context)
{
	const struct stand_in *cloud = context;
	const char *key = strstr(http_request_target(request), "/w/") ? "station" : "vehicle";

	if (form_has(request, "pwd=" CLOUD_CODE "&"))
		http_reply_json(request, 200,
				json_pack("{si ss s{ss ss si}}", "e", 0, "sid", "session", "cs",
					  "f", key, "g", "127.0.0.1", "h", cloud->port));
	else
		http_reply_json(request, 200,
				json_pack("{si ss}", "e", 2, "em", "Account Not Found."));
}

static void on_licence(struct http_request *request, void *context UNUSED)
{
	bool unknown = form_has(request, "hi=" CLOUD_UNKNOWN_SERIAL "&");

	http_reply_json(request, 200, json_pack("{si}", "e", unknown ? 8 : 0));
}

static void pass_on(const struct member *to, const json_t *message)
{
	char *text = json_to_text(message);

	websocket_send(to->socket, text, strlen(text), false);
	free(text);
}

static void on_message(void *context, const void *bytes, size_t length, bool binary UNUSED)
{
	const struct member *from = context;
	json_t *message = json_loadb(bytes, length, 0, NULL);
	const char *target = json_get_text(message, "tg");
	bool system = strcmp(json_get_text(message, "ty"), "s") == 0;

	json_object_set_new(message, "p", json_integer(UINT32_MAX));
	for (size_t i = 0; message && i < ARRAY_LEN(from->cloud->members); i++) {
		const struct member *to = &from->cloud->members[i];
		bool wanted = *target ? strcmp(target, to->party) == 0
				      : to != from && (from->station || to->station);

		if (to->socket && (system ? to == from : wanted))
			pass_on(to, message);
	}
	json_decref(message);
}

static void on_end(void *context, const struct websocket_end *end UNUSED)
{
	((struct member *)context)->socket = NULL;
}

/* A second connection of a party evicts the first. */
static struct member *seat_for(struct stand_in *cloud, const char *party)
{
	struct member *seat = NULL;

	for (size_t i = 0; i < ARRAY_LEN(cloud->members); i++) {
		struct member *member = &cloud->members[i];

		if (!member->socket)
			seat = member;
		else if (strcmp(member->party, party) == 0)
			websocket_close(member->socket, WEBSOCKET_NORMAL, "evicted");
	}
	return must(seat);
}

static void on_socket(struct http_request *request, void *context)
{
	static const struct websocket_handlers handlers = { .on_message = on_message,
							    .on_end = on_end };
	static const char greeting[] = "{\"ty\":\"s\",\"mt\":9007,\"ms\":{\"s\":\"OK:connected\"}}";
	struct error error;
	const json_t *query = http_request_query(request, &error);
	struct member *member = seat_for(context, json_get_text(query, "s"));

	member->cloud = context;
	member->station = strcmp(json_get_text(query, "f"), "station") == 0;
	TEXT_SET(member->party, "%s", json_get_text(query, "s"));
	member->socket = websocket_accept(request, NULL, &handlers, member);
	if (member->socket)
		websocket_send(member->socket, greeting, strlen(greeting), false);
}

static void *run(void *context)
{
	struct stand_in *cloud = context;

	while (!cloud->stopping) {
		cloud->parked = cloud->stalled;
		if (cloud->parked) {
			usleep(50000);
			continue;
		}
		event_base_loopexit(cloud->base, &(struct timeval){ .tv_usec = 50000 });
		event_base_dispatch(cloud->base);
	}
	return NULL;
}

struct stand_in *stand_in_start(const struct certificate *certificate, const char **address)
{
	static const struct http_route routes[] = {
		{ HTTP_POST, "/agent/al", on_login, 0 },
		{ HTTP_POST, "/w/wl", on_login, 0 },
		{ HTTP_POST, "/agent/ah", on_licence, 0 },
		{ HTTP_GET, "/", on_socket, 0 },
		{ 0 },
	};
	struct stand_in *cloud = NEW(struct stand_in);
	char text[ADDRESS_TEXT_SIZE];
	struct address local;
	struct error error;

	signal(SIGPIPE, SIG_IGN);
	ck_assert(endpoint_resolve(&(struct endpoint){ 0 }, "127.0.0.1", &local, &error));
	cloud->base = must(event_base_new());
	cloud->tls = must(tls_server_new(certificate->file, certificate->key_file, &error));
	cloud->server = must(http_server_new(
		cloud->base, &local, &(struct http_server_options){ .tls = cloud->tls }, &error));
	http_server_route(cloud->server, routes, cloud);
	*address = test_text("%s", address_format(http_server_address(cloud->server), text));
	cloud->port = (int)strtol(strrchr(text, ':') + 1, NULL, 10);
	ck_assert(!pthread_create(&cloud->thread, NULL, run, cloud));
	return cloud;
}

void stand_in_stall(struct stand_in *stand_in, bool stalled)
{
	stand_in->stalled = stalled;
	WAIT_UNTIL(stand_in->parked == stalled, 20);
}

void stand_in_stop(struct stand_in *stand_in)
{
	stand_in->stopping = true;
	pthread_join(stand_in->thread, NULL);
	http_server_free(stand_in->server);
	event_base_free(stand_in->base);
	tls_free(stand_in->tls);
	free(stand_in);
}

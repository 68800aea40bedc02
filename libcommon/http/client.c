/* The non-blocking HTTP client, with its pool of kept-alive connections. */
#include "libcommon/http/client.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/table.h"
#include "libcommon/http/tls.h"
#include "libcommon/net/lookup.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/http_struct.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
	/* Common servers close an idle connection after 5 s. Ours expire sooner, so that no call
	 * races with that close. */
	KEEP_ALIVE_MS = 3000,
	MAX_SPARES = 32,
	MAX_HEADER_BYTES = 64 << 10,
	DEFAULT_REPLY_BYTES = 1 << 20,
};

/* One host and port, for as long as it is in use. */
struct service {
	struct http_client *client;
	char authority[HTTP_AUTHORITY_SIZE];
	char key[HTTP_AUTHORITY_SIZE + 8]; /* with the scheme */
	bool tls;
	struct endpoint endpoint;
	char numeric_host[64]; /* "" until looked up */
	struct lookup *lookup;
	struct event *unused;
	LIST_HEAD(, http_call) calls;
	size_t call_count;
	struct spare {
		struct evhttp_connection *connection;
		int64_t since_ms;
	} spares[MAX_SPARES];
	size_t spare_count;
};

struct http_call {
	struct service *service;
	struct evhttp_request *request; /* until it is handed to a connection */
	struct evhttp_connection *connection;
	enum http_method method;
	char *target;
	size_t max_reply_bytes;
	int64_t timeout_ms;
	struct event *end; /* the deadline, or made active by the outcome */
	http_response_handler *done;
	void *context;

	bool connected, settled, reusable;
	enum http_outcome outcome;
	struct error problem;
	int status;
	char *content_type, *body;
	size_t length;
	LIST_ENTRY(http_call) link;
};

struct http_client {
	struct event_base *base;
	struct table services;
	struct tls *tls; /* NULL until it is needed */
};

/* The callback comes from the loop, where freeing evhttp's connection is safe. */
static void settle(struct http_call *call, enum http_outcome outcome, const char *problem)
{
	if (call->settled)
		return;
	call->settled = true;
	call->outcome = outcome;
	error_set(&call->problem, "%s", problem);
	event_active(call->end, EV_TIMEOUT, 0);
}

/* evhttp writes a request out only once it has a connection. */
static void on_output(struct evbuffer *output UNUSED, const struct evbuffer_cb_info *change,
		      void *context)
{
	static const int on = 1;
	struct http_call *call = context;

	if (!change->n_added || call->connected)
		return;
	call->connected = true;
	setsockopt(bufferevent_getfd(evhttp_connection_get_bufferevent(call->connection)),
		   IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

static struct evbuffer *output_of(struct evhttp_connection *connection)
{
	return bufferevent_get_output(evhttp_connection_get_bufferevent(connection));
}

static void on_error(enum evhttp_request_error error, void *context)
{
	struct http_call *call = context;
	struct error why;

	if (error == EVREQ_HTTP_DATA_TOO_LONG) {
		error_set(&why, "the answer is over the limit of %zu bytes", call->max_reply_bytes);
		settle(call, HTTP_TOO_LARGE, why.text);
	} else if (error == EVREQ_HTTP_INVALID_HEADER) {
		settle(call, HTTP_NO_ANSWER, "the answer is not HTTP");
	}
}

static void on_response(struct evhttp_request *response, void *context)
{
	struct http_call *call = context;

	if (!call->connected) {
		const char *cause =
			tls_problem(evhttp_connection_get_bufferevent(call->connection));
		struct error problem;

		error_set(&problem, "could not connect to %s%s%s", call->service->authority,
			  cause ? ": " : "", cause ?: "");
		call->service->numeric_host[0] = '\0';
		settle(call, HTTP_NOT_SENT, problem.text);
		return;
	}
	if (!response || evhttp_request_get_response_code(response) < 200) {
		settle(call, HTTP_NO_ANSWER, "the connection closed without an answer");
		return;
	}

	struct evbuffer *body = evhttp_request_get_input_buffer(response);
	const char *type =
		evhttp_find_header(evhttp_request_get_input_headers(response), "Content-Type");

	call->status = evhttp_request_get_response_code(response);
	call->content_type = type ? xstrdup(type) : NULL;
	call->length = evbuffer_get_length(body);
	call->body = xmalloc(call->length + 1);
	evbuffer_remove(body, call->body, call->length);
	call->body[call->length] = '\0';
	/* An HTTP/1.0 server closes without saying so. */
	call->reusable = response->minor >= 1;
	settle(call, HTTP_ANSWERED, "");
}

/* evhttp would connect a closed one again, which a TLS session cannot do. */
static bool is_usable(const struct spare *spare)
{
	return clock_now_ms() - spare->since_ms < KEEP_ALIVE_MS &&
	       bufferevent_getfd(evhttp_connection_get_bufferevent(spare->connection)) >= 0;
}

static struct evhttp_connection *take_connection(struct service *service)
{
	struct http_client *client = service->client;

	while (service->spare_count) {
		const struct spare *spare = &service->spares[--service->spare_count];

		if (is_usable(spare))
			return spare->connection;
		evhttp_connection_free(spare->connection);
	}

	struct bufferevent *stream =
		service->tls ? tls_connect(client->tls, client->base, service->endpoint.host)
			     : NULL;
	struct evhttp_connection *connection = must(evhttp_connection_base_bufferevent_new(
		client->base, NULL, stream, service->numeric_host, service->endpoint.port));

	evhttp_connection_set_max_headers_size(connection, MAX_HEADER_BYTES);
	/* Lifts evhttp's default timeout of 45 s, so that only the call's own deadline applies. */
	evhttp_connection_set_timeout(connection, 24 * 3600);
	return connection;
}

static void send_call(struct http_call *call)
{
	struct evhttp_request *request = call->request;

	call->request = NULL;
	call->connection = take_connection(call->service);
	evhttp_connection_set_max_body_size(call->connection, (ev_ssize_t)call->max_reply_bytes);
	must(evbuffer_add_cb(output_of(call->connection), on_output, call));
	if (evhttp_make_request(call->connection, request, (enum evhttp_cmd_type)call->method,
				call->target) != 0)
		settle(call, HTTP_NOT_SENT, "could not open a connection");
}

static void on_lookup(const struct address *address, const char *problem, void *context)
{
	struct service *service = context;
	struct http_call *call;

	service->lookup = NULL;
	timer_after(service->unused, KEEP_ALIVE_MS);
	LIST_FOREACH(call, &service->calls, link) {
		if (!call->request || call->settled)
			continue;
		if (address &&
		    getnameinfo(&address->any, address->length, service->numeric_host,
				sizeof(service->numeric_host), NULL, 0, NI_NUMERICHOST) == 0)
			send_call(call);
		else
			settle(call, HTTP_NOT_SENT, problem);
	}
}

static void look_up_and_send(struct http_call *call)
{
	struct service *service = call->service;
	const char *host = service->endpoint.host;
	struct in6_addr ignored;

	if (evutil_inet_pton(strchr(host, ':') ? AF_INET6 : AF_INET, host, &ignored) == 1)
		TEXT_SET(service->numeric_host, "%s", host);
	if (*service->numeric_host) {
		send_call(call);
		return;
	}
	if (!service->lookup)
		service->lookup =
			lookup_start(service->client->base, &service->endpoint, on_lookup, service);
	if (!service->lookup)
		settle(call, HTTP_NOT_SENT, "could not start to look up the host");
}

static void leave_service(struct http_call *call)
{
	struct service *service = call->service;

	if (call->connection) {
		evbuffer_remove_cb(output_of(call->connection), on_output, call);
		if (call->reusable && service->spare_count < MAX_SPARES)
			service->spares[service->spare_count++] =
				(struct spare){ call->connection, clock_now_ms() };
		else
			evhttp_connection_free(call->connection);
	}
	LIST_REMOVE(call, link);
	service->call_count--;
	timer_after(service->unused, KEEP_ALIVE_MS);
}

static void call_free(struct http_call *call)
{
	if (call->request)
		evhttp_request_free(call->request);
	event_free(call->end);
	free(call->target);
	free(call->content_type);
	free(call->body);
	free(call);
}

void http_call_cancel(struct http_call *call)
{
	leave_service(call);
	call_free(call);
}

static void on_end(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct http_call *call = context;

	if (!call->settled) {
		call->outcome = call->connected ? HTTP_NO_ANSWER : HTTP_NOT_SENT;
		error_set(&call->problem, "no %s within %g s",
			  call->connected ? "answer" : "connection",
			  (double)call->timeout_ms / 1000);
	}

	const struct http_response response = {
		.outcome = call->outcome,
		.problem = call->problem.text,
		.status = call->status,
		.content_type = call->content_type ? call->content_type : "",
		.body = call->body ? call->body : "",
		.length = call->length,
	};

	leave_service(call);
	if (call->done)
		call->done(&response, call->context);
	call_free(call);
}

static void close_spares(struct service *service)
{
	while (service->spare_count)
		evhttp_connection_free(service->spares[--service->spare_count].connection);
}

static void service_free(void *context)
{
	struct service *service = context;

	for (struct http_call *call = LIST_FIRST(&service->calls), *next; call; call = next) {
		next = LIST_NEXT(call, link);
		http_call_cancel(call);
	}
	close_spares(service);
	lookup_cancel(service->lookup);
	event_free(service->unused);
	free(service);
}

static void on_unused(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct service *service = context;

	close_spares(service);
	if (!service->call_count && !service->lookup)
		service_free(table_remove(&service->client->services, service->key));
}

static struct service *service_of(struct http_client *client, const struct http_url *url)
{
	char authority[HTTP_AUTHORITY_SIZE], key[sizeof(((struct service *)NULL)->key)];

	http_url_authority(url, authority);
	TEXT_SET(key, "%s %s", url->tls ? "https" : "http", authority);

	struct service *service = table_get(&client->services, key);

	if (service)
		return service;
	service = NEW(struct service);
	service->client = client;
	service->endpoint.port = url->port;
	service->unused = must(evtimer_new(client->base, on_unused, service));
	TEXT_SET(service->endpoint.host, "%s", url->host);
	TEXT_SET(service->authority, "%s", authority);
	TEXT_SET(service->key, "%s", key);
	service->tls = url->tls;
	table_put(&client->services, key, service);
	return service;
}

static void add_headers(struct evhttp_request *request, const struct http_header *headers)
{
	for (const struct http_header *each = headers; each && each->name; each++)
		evhttp_add_header(evhttp_request_get_output_headers(request), each->name,
				  each->value);
}

static bool build_request(struct http_call *call, const struct http_call_options *options,
			  struct error *error)
{
	const struct http_header own[] = { { "Host", call->service->authority },
					   { "Content-Type", options->content_type ?: HTTP_JSON },
					   { 0 } };

	if (!http_check_call(call->target, options->headers, error) ||
	    !http_check_call("", own, error))
		return false;

	struct evhttp_request *request = must(evhttp_request_new(on_response, call));
	char length[24];

	call->request = request;
	evhttp_request_set_error_cb(request, on_error);
	if (options->length)
		evbuffer_add(evhttp_request_get_output_buffer(request), options->body,
			     options->length);

	/* evhttp gives the length only for POST and PUT. */
	TEXT_SET(length, "%zu", options->length);
	if (options->length || options->method != HTTP_GET)
		add_headers(request, (struct http_header[]){ { "Content-Length", length }, { 0 } });
	add_headers(request, own);
	add_headers(request, options->headers);
	return true;
}

static bool may_send(const struct http_call *call, const struct http_url *url, struct error *error)
{
	struct http_client *client = call->service->client;

	if (url->tls && !client->tls)
		client->tls = tls_client_new(&(struct tls_trust){ 0 }, error);
	if (url->tls && !client->tls)
		return false;
	if (call->service->call_count > HTTP_CALLS_PER_SERVICE)
		return FAIL(error, "%d calls already wait for %s", HTTP_CALLS_PER_SERVICE,
			    call->service->authority);
	return true;
}

struct http_call *http_client_call(struct http_client *client,
				   const struct http_call_options *options,
				   http_response_handler *done, void *context)
{
	struct http_call *call = NEW(struct http_call);
	struct http_url url = { 0 };
	struct error error;
	bool parsed = http_url_parse(options->url, &url, &error);

	call->service = service_of(client, &url);
	call->method = options->method;
	call->target = xasprintf("%s%s", url.prefix, options->target);
	call->max_reply_bytes = options->max_reply_bytes ?: DEFAULT_REPLY_BYTES;
	call->timeout_ms = options->timeout_ms;
	call->end = must(evtimer_new(client->base, on_end, call));
	call->done = done;
	call->context = context;
	LIST_INSERT_HEAD(&call->service->calls, call, link);
	call->service->call_count++;
	timer_after(call->end, options->timeout_ms);
	if (parsed && may_send(call, &url, &error) && build_request(call, options, &error))
		look_up_and_send(call);
	else
		settle(call, HTTP_NOT_SENT, error.text);
	return call;
}

struct http_client *http_client_new(struct event_base *base)
{
	struct http_client *client = NEW(struct http_client);

	client->base = base;
	return client;
}

bool http_client_trust(struct http_client *client, const struct tls_trust *trust,
		       struct error *error)
{
	tls_free(client->tls);
	client->tls = tls_client_new(trust, error);
	return client->tls;
}

void http_client_free(struct http_client *client)
{
	if (!client)
		return;
	table_clear(&client->services, service_free);
	tls_free(client->tls);
	free(client);
}

/* Starts the HTTP server, and matches each request to a route. */
#include "libcommon/http/server.h"

#include "libcommon/http/request.h"

#include <assert.h>
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>

struct route_table {
	const struct http_route *routes;
	void *context;
	size_t *waiting; /* requests, for each route */
};

struct http_server {
	struct evhttp *evhttp;
	struct http_connections *connections;
	struct http_server_options options;
	struct address address;
	struct route_table *tables;
	size_t table_count;
};

static void keep_param(struct http_request *request, const char *name, const char *value,
		       size_t length, bool decode)
{
	assert(request->param_count < HTTP_MAX_PARAMS);

	char *text = must(strndup(value, length));

	request->params[request->param_count++] = (struct http_param){
		.name = name,
		.name_length = strcspn(name, ".}"),
		.value = decode ? must(evhttp_uridecode(text, 0, NULL)) : text,
	};
	if (decode)
		free(text);
}

/* Also stores the parameters, if given a request. */
static bool path_matches(const char *pattern, const char *path, struct http_request *request)
{
	while (*pattern) {
		if (*pattern != '{') {
			if (*pattern++ != *path++)
				return false;
			continue;
		}

		const char *close = strchr(pattern, '}');
		bool rest = close[-1] == '.';
		size_t length = rest ? strlen(path) : strcspn(path, "/");

		if (!rest && (!length || memmem(path, length, "%00", 3)))
			return false;
		if (request)
			keep_param(request, pattern + 1, path, length, !rest);
		pattern = close + 1;
		path += length;
	}
	return !*path;
}

bool http_route_matches(const struct http_route *route, const char *path)
{
	return path_matches(route->path, path, NULL);
}

static void refuse_method(struct http_request *request, unsigned allowed)
{
	char names[48] = "";

	for (unsigned method = 1; method <= allowed; method <<= 1) {
		size_t used = strlen(names);

		if (allowed & method)
			text_format(names + used, sizeof(names) - used, "%s%s", used ? ", " : "",
				    http_method_name(method));
	}
	http_reply_header(request, "Allow", names);
	http_reply_error(request, 405, "this path takes only %s", names);
}

static bool admit(const struct http_server *server, struct http_request *request, size_t *waiting)
{
	if (http_connection_join_queue(request->connection, waiting) ||
	    (server->options.is_urgent && server->options.is_urgent(request)))
		return true;
	http_reply_header(request, "Retry-After", "1");
	http_reply_error(request, 503,
			 "too many requests wait for an answer; this one was not tried");
	return false;
}

static void dispatch(struct http_server *server, struct http_request *request, const char *path)
{
	const struct http_server_options *options = &server->options;
	enum http_method method = http_request_method(request);
	unsigned allowed = 0;

	for (size_t i = 0; i < server->table_count; i++) {
		const struct route_table *table = &server->tables[i];

		for (const struct http_route *route = table->routes; route->path; route++) {
			if (!path_matches(route->path, path, NULL))
				continue;
			allowed |= route->methods;
			if (!(route->methods & method))
				continue;
			path_matches(route->path, path, request);
			if (!admit(server, request, &table->waiting[route - table->routes]))
				return;
			if (!options->guard ||
			    options->guard(request, route->access, options->context))
				route->handle(request, table->context);
			return;
		}
	}
	if (allowed)
		refuse_method(request, allowed);
	else
		http_reply_error(request, 404, "no such path: %s", path);
}

static void on_request(struct evhttp_request *raw, void *context)
{
	struct http_server *server = context;
	struct http_request *request = NEW(struct http_request);
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(raw));

	request->raw = raw;
	http_connection_await_answer(server->connections, raw, &request->connection);
	dispatch(server, request, path ? path : "");
}

struct http_server *http_server_new(struct event_base *base, const struct address *address,
				    const struct http_server_options *options, struct error *error)
{
	int fd = address_listen(address, SOCK_STREAM, error);

	if (fd < 0)
		return NULL;

	struct http_server *server = NEW(struct http_server);

	if (options)
		server->options = *options;
	server->address = address_of_socket(fd);
	server->evhttp = must(evhttp_new(base));
	evhttp_set_allowed_methods(server->evhttp, HTTP_ANY | EVHTTP_REQ_HEAD | EVHTTP_REQ_OPTIONS);
	evhttp_set_gencb(server->evhttp, on_request, server);
	server->connections = http_connections_new(base, server->evhttp, fd, &server->options);
	return server;
}

void http_server_route(struct http_server *server, const struct http_route *routes, void *context)
{
	size_t count = 1;

	while (routes[count - 1].path)
		count++;
	server->tables =
		xreallocarray(server->tables, server->table_count + 1, sizeof(*server->tables));
	server->tables[server->table_count++] =
		(struct route_table){ routes, context, xcalloc(count, sizeof(size_t)) };
}

const struct address *http_server_address(const struct http_server *server)
{
	return &server->address;
}

const struct http_figures *http_server_figures(const struct http_server *server)
{
	return http_connections_figures(server->connections);
}

void http_server_free(struct http_server *server)
{
	if (!server)
		return;
	http_connections_free(server->connections);
	evhttp_free(server->evhttp);
	for (size_t i = 0; i < server->table_count; i++)
		free(server->tables[i].waiting);
	free(server->tables);
	free(server);
}

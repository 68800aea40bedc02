/* Reading a request. */
#include "libcommon/http/request.h"

#include "libcommon/base/params.h"
#include "libcommon/net/address.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum http_method http_request_method(const struct http_request *request)
{
	enum evhttp_cmd_type method = evhttp_request_get_command(request->raw);

	return method == EVHTTP_REQ_HEAD ? HTTP_GET : (enum http_method)method;
}

const char *http_request_target(const struct http_request *request)
{
	return evhttp_request_get_uri(request->raw);
}

const char *http_request_query_text(const struct http_request *request)
{
	return evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request->raw));
}

const char *http_request_param(const struct http_request *request, const char *name)
{
	for (size_t i = 0; i < request->param_count; i++) {
		const struct http_param *param = &request->params[i];

		if (strlen(name) == param->name_length &&
		    memcmp(name, param->name, param->name_length) == 0)
			return param->value;
	}
	return NULL;
}

const char *http_request_header(const struct http_request *request, const char *name)
{
	return evhttp_find_header(evhttp_request_get_input_headers(request->raw), name);
}

const char *http_request_bearer(const struct http_request *request)
{
	static const char scheme[] = "Bearer ";
	const char *value = http_request_header(request, "Authorization");

	if (!value || strncasecmp(value, scheme, strlen(scheme)) != 0)
		return NULL;
	value += strlen(scheme);
	return value + strspn(value, " ");
}

static bool host_of(const struct address *address, struct http_url *out)
{
	return getnameinfo(&address->any, address->length, out->host, sizeof(out->host), NULL, 0,
			   NI_NUMERICHOST) == 0;
}

static int socket_of(const struct http_request *request)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(request->raw);

	return connection ? bufferevent_getfd(evhttp_connection_get_bufferevent(connection)) : -1;
}

int64_t http_request_age_ms(const struct http_request *request)
{
	struct tcp_info info = { 0 };
	socklen_t length = sizeof(info);

	getsockopt(socket_of(request), IPPROTO_TCP, TCP_INFO, &info, &length);
	return info.tcpi_last_data_recv;
}

bool http_request_client_left(const struct http_request *request)
{
	struct pollfd watched = { socket_of(request), .events = POLLRDHUP };

	return watched.fd < 0 || poll(&watched, 1, 0) > 0;
}

bool http_request_is_local(const struct http_request *request)
{
	int fd = socket_of(request);
	struct address peer = { .length = sizeof(peer.storage) }, own = address_of_socket(fd);
	struct http_url from, to;

	return getpeername(fd, &peer.any, &peer.length) == 0 && host_of(&peer, &from) &&
	       host_of(&own, &to) &&
	       (http_url_is_loopback(&from) || strcmp(from.host, to.host) == 0);
}

const void *http_request_body(struct http_request *request, size_t *length)
{
	struct evbuffer *body = evhttp_request_get_input_buffer(request->raw);

	*length = evbuffer_get_length(body);
	return *length ? must(evbuffer_pullup(body, -1)) : "";
}

/* evhttp's own parser refuses a whole query for one name without a value. */
static bool add_query_pair(json_t *query, char *pair)
{
	size_t name_length;
	size_t value_length;
	char *name = must(evhttp_uridecode(strsep(&pair, "="), 1, &name_length));
	char *value = must(evhttp_uridecode(pair ? pair : "", 1, &value_length));
	bool ok = strlen(name) == name_length && strlen(value) == value_length &&
		  (!*value || json_object_set_new(query, name, json_string(value)) == 0);

	free(name);
	free(value);
	return ok;
}

json_t *http_request_query(struct http_request *request, struct error *error)
{
	if (request->query)
		return request->query;

	const char *text = http_request_query_text(request);
	char *copy = text ? xstrdup(text) : NULL;
	json_t *query = json_object();
	bool ok = true;

	for (char *rest = copy; ok && rest;)
		ok = add_query_pair(query, strsep(&rest, "&"));
	free(copy);
	if (ok)
		return request->query = query;
	json_decref(query);
	error_set(error, "the query is not UTF-8 text");
	return NULL;
}

json_t *http_request_json(struct http_request *request, struct error *error)
{
	if (request->body)
		return request->body;

	size_t length;
	const char *bytes = http_request_body(request, &length);
	size_t skip = text_bom_length(bytes, length);
	struct error cause;
	json_t *body = length ? json_parse(bytes + skip, length - skip, &cause) : json_null();

	if (json_is_null(body))
		body = json_object();
	if (json_is_object(body) && json_nests_within(body, JSON_USERS_MAX_DEPTH))
		return request->body = body;
	if (json_is_object(body))
		error_set(error, "the body nests more than %d deep", JSON_USERS_MAX_DEPTH);
	else if (body)
		error_set(error, "the body must be a JSON object");
	else
		error_set(error, "the body is not JSON: %s", cause.text);
	json_decref(body);
	return NULL;
}

static json_t *check_or_refuse(struct http_request *request, const struct param *table,
			       const json_t *given, struct error *error)
{
	json_t *checked = given ? params_check(table, given, PARAMS_IGNORE_UNKNOWN, error) : NULL;

	if (!checked) {
		http_reply_error(request, 422, "%s", error->text);
		return NULL;
	}
	if (!request->lent)
		request->lent = json_array();
	json_array_append_new(request->lent, checked);
	return checked;
}

json_t *http_checked_query(struct http_request *request, const struct param *table)
{
	struct error error;

	return check_or_refuse(request, table, http_request_query(request, &error), &error);
}

json_t *http_checked_body(struct http_request *request, const struct param *table)
{
	struct error error;

	return check_or_refuse(request, table, http_request_json(request, &error), &error);
}

void *http_request_note(struct http_request *request)
{
	return request->note;
}

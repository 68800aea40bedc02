/* HTTPS to the authenticator, and the WebSocket to the server. */
#include "broker/uplink/service.h"
#include "libcommon/base/clock.h"
#include "libcommon/http/client.h"
#include "libcommon/http/websocket.h"

#include <string.h>

enum {
	CALL_MS = 15000,
	MAX_REPLY_BYTES = 64 << 10,
	BULK_BACKLOG_BYTES = 256 << 10,
	MAX_BACKLOG_BYTES = 8 << 20,
	URL_SIZE = 300,
};

static const char *url_of(const struct endpoint *endpoint, char out[URL_SIZE])
{
	if (strchr(endpoint->host, ':'))
		text_format(out, URL_SIZE, "https://[%s]:%u", endpoint->host, endpoint->port);
	else
		text_format(out, URL_SIZE, "https://%s:%u", endpoint->host, endpoint->port);
	return out;
}

static struct http_call *post(struct uplink *uplink, const char *path, const char *form,
			      http_response_handler *done)
{
	struct uplink_cloud *cloud = &uplink->cloud;
	char url[URL_SIZE];
	struct error error;
	const struct http_call_options options = {
		.method = HTTP_POST,
		.url = url_of(&uplink->unit.settings.authenticator, url),
		.target = path,
		.content_type = "application/x-www-form-urlencoded",
		.body = form,
		.length = strlen(form),
		.timeout_ms = CALL_MS,
		.max_reply_bytes = MAX_REPLY_BYTES,
	};

	if (!cloud->client) {
		cloud->client = http_client_new(uplink->base);
		if (!http_client_trust(cloud->client, &uplink->options->trust, &error))
			log_fatal("%s", error.text);
	}
	return http_client_call(cloud->client, &options, done, uplink);
}

static void on_login(const struct http_response *response, void *context)
{
	struct uplink *uplink = context;
	struct error error;
	json_t *reply = json_parse(response->body, response->length, &error);

	uplink->cloud.login = NULL;
	if (response->outcome == HTTP_ANSWERED)
		error_set(&error, "the login was answered with HTTP %d and no JSON",
			  response->status);
	else
		error_set(&error, "no login: %s", response->problem);
	unit_take_login(&uplink->unit, reply, error.text, clock_now_ms());
	json_decref(reply);
}

void uplink_log_in(void *context, const char *form)
{
	struct uplink *uplink = context;

	uplink->cloud.login = post(uplink, "/agent/al", form, on_login);
}

static void on_licence(const struct http_response *response, void *context)
{
	struct uplink *uplink = context;
	struct error error;
	bool overloaded = response->status == 429 || response->status >= 500;
	json_t *reply = overloaded ? NULL : json_parse(response->body, response->length, &error);

	uplink->cloud.licence = NULL;
	unit_take_licence(&uplink->unit, reply, clock_now_ms());
	json_decref(reply);
}

void uplink_check_licence(void *context, const char *form)
{
	struct uplink *uplink = context;

	uplink->cloud.licence = post(uplink, "/agent/ah", form, on_licence);
}

static void on_message(void *context, const void *bytes, size_t length, bool binary UNUSED)
{
	struct uplink *uplink = context;

	unit_take_cloud(&uplink->unit, bytes, length, clock_now_ms());
}

static void on_end(void *context, const struct websocket_end *end)
{
	struct uplink *uplink = context;
	struct error error;

	uplink->cloud.socket = NULL;
	error_set(&error, "the connection to the server ended (%d)%s%s", end->code,
		  *end->reason ? ": " : "", end->reason);
	if (!uplink->cloud.leaving)
		unit_lose_line(&uplink->unit, error.text, clock_now_ms());
}

void uplink_dial(void *context, const struct endpoint *server, const char *target)
{
	static const struct websocket_handlers handlers = { .on_message = on_message,
							    .on_end = on_end };
	struct uplink *uplink = context;
	char url[URL_SIZE];
	const struct websocket_options options = { .url = url_of(server, url),
						   .target = target,
						   .trust = uplink->options->trust,
						   .max_message_bytes = DE_MAX_MESSAGE };

	websocket_free(uplink->cloud.socket);
	uplink->cloud.leaving = false;
	uplink->cloud.socket = websocket_dial(uplink->base, &options, &handlers, uplink);
}

void uplink_hang_up(void *context, bool gently)
{
	struct uplink_cloud *cloud = &((struct uplink *)context)->cloud;

	if (cloud->login)
		http_call_cancel(cloud->login);
	if (cloud->licence)
		http_call_cancel(cloud->licence);
	cloud->login = cloud->licence = NULL;
	cloud->leaving = true;
	if (gently && cloud->socket && websocket_is_open(cloud->socket)) {
		websocket_close(cloud->socket, WEBSOCKET_NORMAL, "");
	} else {
		websocket_free(cloud->socket);
		cloud->socket = NULL;
	}
}

void uplink_to_cloud(void *context, const void *bytes, size_t length, bool binary, bool bulk)
{
	struct uplink_cloud *cloud = &((struct uplink *)context)->cloud;
	size_t before = cloud->socket ? websocket_backlog(cloud->socket) : SIZE_MAX;

	if (before < (bulk ? BULK_BACKLOG_BYTES : MAX_BACKLOG_BYTES) &&
	    websocket_send(cloud->socket, bytes, length, binary)) {
		cloud->sent++;
		cloud->queued_bytes += websocket_backlog(cloud->socket) - before;
	} else {
		cloud->dropped++;
	}
}

/* Once the kernel's buffer is full, it takes more only as the server acknowledges. */
void uplink_cloud_tick(struct uplink *uplink)
{
	struct uplink_cloud *cloud = &uplink->cloud;
	size_t backlog = cloud->socket ? websocket_backlog(cloud->socket) : 0;
	uint64_t taken = cloud->queued_bytes - backlog;

	if (cloud->congested && backlog && taken > cloud->taken_bytes)
		unit_note_progress(&uplink->unit, clock_now_ms());
	cloud->congested = backlog;
	cloud->taken_bytes = taken;
}

void uplink_cloud_close(struct uplink *uplink)
{
	uplink_hang_up(uplink, false);
	http_client_free(uplink->cloud.client);
}

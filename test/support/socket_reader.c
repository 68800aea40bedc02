#include "test/support/socket_reader.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>

enum { PATIENCE_S = 30 };

static void on_open(void *context)
{
	((struct socket_reader *)context)->opened = true;
}

static void on_message(void *context, const void *bytes, size_t length, bool binary)
{
	struct socket_reader *reader = context;
	json_t *message = json_loadb(bytes, length, 0, NULL);

	if (!message || binary)
		ck_abort_msg("not JSON text: %.*s", (int)length, (const char *)bytes);
	json_array_append_new(reader->messages, message);
}

static void on_end(void *context, const struct websocket_end *end)
{
	struct socket_reader *reader = context;

	reader->socket = NULL;
	reader->code = end->code;
	reader->http_status = end->http_status;
	reader->reason = test_text("%s", end->reason);
}

struct socket_reader *socket_reader_dial(const struct websocket_options *options)
{
	static const struct websocket_handlers handlers = { on_open, on_message, .on_end = on_end };
	struct socket_reader *reader = NEW(struct socket_reader);

	signal(SIGPIPE, SIG_IGN);
	reader->base = must(event_base_new());
	reader->messages = json_array();
	reader->socket = websocket_dial(reader->base, options, &handlers, reader);
	LOOP_UNTIL(reader->base, reader->opened || !reader->socket, PATIENCE_S);
	return reader;
}

struct socket_reader *socket_reader_open(const struct api *api, const char *path)
{
	const struct http_header headers[] = {
		{ "Authorization", test_text("Bearer %s", api->token ?: "") }, { 0 }
	};

	return socket_reader_dial(&(struct websocket_options){
		api->url, test_text("/api/v1%s", path), .headers = api->token ? headers : NULL });
}

json_t *socket_reader_next(struct socket_reader *reader)
{
	LOOP_UNTIL(reader->base,
		   reader->taken < json_array_size(reader->messages) || !reader->socket,
		   PATIENCE_S);

	json_t *message = json_array_get(reader->messages, reader->taken);

	reader->taken += message != NULL;
	return message;
}

json_t *socket_reader_await(struct socket_reader *reader, const char *command)
{
	json_t *event;

	do
		event = socket_reader_next(reader);
	while (event && strcmp(json_get_text(event, "command"), command) != 0);
	ck_assert_msg(event, "no %s before the end: %d %s", command, reader->code, reader->reason);
	return event;
}

int socket_reader_end(struct socket_reader *reader)
{
	LOOP_UNTIL(reader->base, !reader->socket, PATIENCE_S);
	return reader->code;
}

void socket_reader_close(struct socket_reader *reader)
{
	websocket_free(reader->socket);
	event_base_loop(reader->base, EVLOOP_NONBLOCK);
	event_base_free(reader->base);
	json_decref(reader->messages);
	free(reader);
}

int socket_reader_raw(const struct api *api, const char *path)
{
	int fd = api_connect(api);

	dprintf(fd,
		"GET /api/v1%s HTTP/1.1\r\nAuthorization: Bearer %s\r\n" SOCKET_READER_HANDSHAKE
		"\r\n",
		path, api->token);
	return fd;
}

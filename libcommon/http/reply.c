/* Sends the answer to a request, and frees the request. */
#include "libcommon/http/request.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>

struct http_blob *http_blob_new(char *bytes, size_t length)
{
	struct http_blob *blob = NEW(struct http_blob);

	*blob = (struct http_blob){ .bytes = bytes, .length = length, .references = 1 };
	return blob;
}

struct http_blob *http_blob_of_json(const json_t *value)
{
	char *text = json_to_text(value ? value : json_null());

	return http_blob_new(text, strlen(text));
}

struct http_blob *http_blob_hold(struct http_blob *blob)
{
	blob->references++;
	return blob;
}

void http_blob_release(struct http_blob *blob)
{
	if (!blob || --blob->references)
		return;
	free(blob->bytes);
	free(blob);
}

void http_reply_header(struct http_request *request, const char *name, const char *value)
{
	if (!strpbrk(value, "\r\n"))
		evhttp_add_header(evhttp_request_get_output_headers(request->raw), name, value);
}

static void add_headers(struct http_request *request, int status, const char *content_type)
{
	struct evbuffer *body = evhttp_request_get_output_buffer(request->raw);
	bool head = evhttp_request_get_command(request->raw) == EVHTTP_REQ_HEAD;

	if (!content_type || !*content_type || strpbrk(content_type, "\r\n"))
		content_type = "application/octet-stream";
	http_reply_header(request, "Content-Type", content_type);
	if (strcmp(content_type, HTTP_JSON) != 0)
		http_reply_header(request, "X-Content-Type-Options", "nosniff");
	if (head) {
		char length[24];

		TEXT_SET(length, "%zu", evbuffer_get_length(body));
		http_reply_header(request, "Content-Length", length);
	}
	/* These replies have no body. evhttp would send one, and the client would read it as the
	 * next reply. */
	if (head || status == HTTP_NOCONTENT || status == HTTP_NOTMODIFIED)
		evbuffer_drain(body, evbuffer_get_length(body));
}

void http_request_free(struct http_request *request)
{
	for (size_t i = 0; i < request->param_count; i++)
		free(request->params[i].value);
	json_decref(request->query);
	json_decref(request->body);
	json_decref(request->lent);
	free(request);
}

static void send_and_free(struct http_request *request, int status, const char *content_type)
{
	if (request->connection) {
		add_headers(request, status, content_type);
		if (!http_connection_answered(request->connection, status))
			http_reply_header(request, "Connection", "close");
		evhttp_send_reply(request->raw, status, NULL, NULL);
	} else {
		evhttp_request_free(request->raw);
	}
	http_request_free(request);
}

void http_reply_bytes(struct http_request *request, int status, const char *content_type,
		      const void *bytes, size_t length)
{
	if (length)
		evbuffer_add(evhttp_request_get_output_buffer(request->raw), bytes, length);
	send_and_free(request, status, content_type);
}

static void on_blob_sent(const void *bytes UNUSED, size_t length UNUSED, void *blob)
{
	http_blob_release(blob);
}

void http_blob_lend(struct http_blob *blob, struct evbuffer *buffer)
{
	if (!blob->length)
		return;
	blob->references++;
	evbuffer_add_reference(buffer, blob->bytes, blob->length, on_blob_sent, blob);
}

void http_reply_blob(struct http_request *request, int status, const char *content_type,
		     struct http_blob *blob)
{
	http_blob_lend(blob, evhttp_request_get_output_buffer(request->raw));
	send_and_free(request, status, content_type);
}

void http_reply_json(struct http_request *request, int status, json_t *value)
{
	char *text = json_to_text(value ? value : json_null());

	json_decref(value);
	http_reply_bytes(request, status, HTTP_JSON, text, strlen(text));
	free(text);
}

void http_reply_error(struct http_request *request, int status, const char *format, ...)
{
	char detail[512];
	va_list args;

	va_start(args, format);
	text_vformat(detail, sizeof(detail), format, args);
	va_end(args);
	http_reply_json(request, status, json_pack("{so}", "detail", json_foreign_text(detail)));
}

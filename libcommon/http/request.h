/* Private to the server: what its router and a request's accessors share. */
#pragma once

#include "libcommon/http/connections.h"

enum { HTTP_MAX_PARAMS = 4 };

struct http_param {
	const char *name; /* in the route's path, so not terminated */
	size_t name_length;
	char *value;
};

struct http_request {
	struct evhttp_request *raw;
	struct http_connection *connection; /* NULL once it has closed */
	struct http_param params[HTTP_MAX_PARAMS];
	size_t param_count;
	json_t *query, *body;
	json_t *lent; /* an array of the checked objects */
	_Alignas(max_align_t) char note[HTTP_NOTE_SIZE];
};

/* Frees all but `raw`. */
void http_request_free(struct http_request *request);

/* Appends the blob, and holds a reference for as long as the buffer has it. */
struct evbuffer;
void http_blob_lend(struct http_blob *blob, struct evbuffer *buffer);

/* What HTTP servers and clients share. */
#pragma once

#include "libcommon/base/json.h"

#define HTTP_JSON "application/json"

/* Bits, so that a route can take several. */
enum http_method {
	HTTP_GET = 1 << 0, /* a server answers HEAD through the same route */
	HTTP_POST = 1 << 1,
	HTTP_PUT = 1 << 3,
	HTTP_DELETE = 1 << 4,
	HTTP_PATCH = 1 << 8,
	HTTP_ANY = HTTP_GET | HTTP_POST | HTTP_PUT | HTTP_DELETE | HTTP_PATCH,
};

const char *http_method_name(enum http_method method) NEVER_NULL;

struct http_header {
	const char *name; /* NULL ends a list */
	const char *value;
};

/* How an HTTP call ended. */
enum http_outcome {
	HTTP_ANSWERED,	/* with any status */
	HTTP_NOT_SENT,	/* could not connect: the peer has seen nothing */
	HTTP_NO_ANSWER, /* none in time, or a broken one: the peer may have acted */
	HTTP_TOO_LARGE, /* an answer past the size limit */
};

/* Makes text safe as one path segment or query value. The caller frees the result. */
char *http_escape(const char *text) NEVER_NULL;

/* Where a service is: http://HOST[:PORT][/PREFIX], or https. */
struct http_url {
	bool tls;
	char host[256]; /* an IPv6 address without its brackets */
	uint16_t port;
	char prefix[256]; /* "", or a path without a slash at its end */
};

/* Refuses other schemes, a user or password, a query and a fragment. */
bool http_url_parse(const char *text, struct http_url *out, struct error *error);

/* HOST:PORT, as in a Host header. */
enum { HTTP_AUTHORITY_SIZE = 272 };
void http_url_authority(const struct http_url *url, char out[HTTP_AUTHORITY_SIZE]);

/* Guards against request injection: refuses a line break in a header, and a space or a control
 * character in the target. `headers` may be NULL. */
bool http_check_call(const char *target, const struct http_header *headers, struct error *error);

/* Whether the host is localhost or a loopback address. Looks nothing up. */
bool http_url_is_loopback(const struct http_url *url);

/* An HTTP server on the event loop: routes from a table, JSON in and out, and a bound on all that
 * a client can hold. Every refusal is {"detail": TEXT}. */
#pragma once

#include "libcommon/http/http.h"
#include "libcommon/net/address.h"

struct event_base;
struct http_server;
struct tls;

/* Lives until it is answered, which must happen exactly once: in its handler or at any later time,
 * also if the client has left. All that is borrowed from it ends with that answer. */
struct http_request;

typedef void http_handler(struct http_request *request, void *context);

/* In a path, {name} takes one segment that is not empty, and a final {name...} takes the rest,
 * which may be. The first row that matches wins. No such path is 404; no such method, 405. */
struct http_route {
	unsigned methods; /* enum http_method */
	const char *path; /* NULL ends a table */
	http_handler *handle;
	int access; /* passed to the guard, which defines its meaning */
};

bool http_route_matches(const struct http_route *route, const char *path);

/* Runs before a route's handler. To refuse, it answers the request and returns false. */
typedef bool http_guard(struct http_request *request, int access, void *context);

/* 0 stands for the default. Of the connections, a quarter may be WebSockets and half may wait for
 * answers, a quarter on any one route. Past that a request gets 503 unless it is urgent, so room is
 * always left for one that is. */
struct http_limits {
	size_t header_bytes; /* 16 KiB, with the request line */
	size_t body_bytes;   /* 1 MiB; more is 413 */
	size_t connections; /* 512, or fewer if descriptors are short; the longest idle gives way */
	int64_t idle_ms;    /* 60 s between requests */
	int64_t request_ms; /* 15 s from a request's first byte to its last */
	int64_t reply_ms;   /* 30 s in which the client takes nothing of a reply */
};

struct http_server_options {
	http_guard *guard; /* or NULL */
	void *context;	   /* the guard's */
	struct http_limits limits;
	bool (*is_urgent)(struct http_request *request); /* or NULL; asked before the guard */
	struct tls *tls; /* NULL for plain text; must outlive the server */
};

struct http_figures {
	size_t connections, waiting, sockets;
	uint64_t replies[6]; /* by the first digit of the status */
	uint64_t dropped;    /* connections, for a limit */
};

/* Listens at once. NULL, with the cause, if it cannot. */
struct http_server *http_server_new(struct event_base *base, const struct address *address,
				    const struct http_server_options *options, struct error *error);

/* Adds a table, which must outlive the server. Its handlers get `context`. */
void http_server_route(struct http_server *server, const struct http_route *routes, void *context);

/* With the port that the kernel picked. */
const struct address *http_server_address(const struct http_server *server);

const struct http_figures *http_server_figures(const struct http_server *server);

/* Closes every connection. A request that still waits stays valid, and its answer frees it. */
void http_server_free(struct http_server *server);

enum http_method http_request_method(const struct http_request *request);

/* The path and query as they were sent, and the query alone (NULL if there is none). */
const char *http_request_target(const struct http_request *request);
const char *http_request_query_text(const struct http_request *request);

/* A path parameter: {name} decoded, and {name...} as it was sent, without its first slash. NULL if
 * the route has none of that name. A {name} that decodes to a NUL byte matches no route. */
const char *http_request_param(const struct http_request *request, const char *name);

/* NULL if absent. */
const char *http_request_header(const struct http_request *request, const char *name);

/* The token of "Authorization: Bearer", or NULL. */
const char *http_request_bearer(const struct http_request *request);

/* Whether it comes from this machine: from loopback, or from the address that it was sent to. */
bool http_request_is_local(const struct http_request *request);

/* How long ago its last byte reached this machine, which includes any time that the process was
 * stalled; and whether its client has closed its side of the connection since. */
int64_t http_request_age_ms(const struct http_request *request);
bool http_request_client_left(const struct http_request *request);

/* Never NULL, and not terminated. */
const void *http_request_body(struct http_request *request, size_t *length);

/* The query as an object of strings, less those that are empty, and the body as an object, where
 * none counts as {}. Both are borrowed and ready for params_check(). NULL, with the cause, if
 * malformed. */
json_t *http_request_query(struct http_request *request, struct error *error);
json_t *http_request_json(struct http_request *request, struct error *error);

/* The same, checked against a table that ignores unknown members, and also borrowed. NULL means
 * that the request has been answered with 422. */
struct param;
json_t *http_checked_query(struct http_request *request, const struct param *table);
json_t *http_checked_body(struct http_request *request, const struct param *table);

/* Zeroed room that lives as long as the request, for what the guard learned of the caller. */
enum { HTTP_NOTE_SIZE = 640 };
void *http_request_note(struct http_request *request);

/* Adds a header to the coming answer. One whose value holds a line break is left out. */
void http_reply_header(struct http_request *request, const char *name, const char *value);

/* Takes the reference to `value`. NULL is sent as null. */
void http_reply_json(struct http_request *request, int status, json_t *value);

void http_reply_error(struct http_request *request, int status, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Copies the bytes. */
void http_reply_bytes(struct http_request *request, int status, const char *content_type,
		      const void *bytes, size_t length);

/* Ready bytes that many replies share without a copy. A cache holds one reference and drops it
 * when the content changes; replies that are on their way hold their own. One thread only. */
struct http_blob {
	char *bytes;
	size_t length;
	size_t references;
};

/* Takes over `bytes`, which are from malloc(). */
struct http_blob *http_blob_new(char *bytes, size_t length) NEVER_NULL;
struct http_blob *http_blob_of_json(const json_t *value) NEVER_NULL;
struct http_blob *http_blob_hold(struct http_blob *blob) NEVER_NULL; /* one more reference */
void http_blob_release(struct http_blob *blob);			     /* accepts NULL */

/* The caller keeps its reference. */
void http_reply_blob(struct http_request *request, int status, const char *content_type,
		     struct http_blob *blob);

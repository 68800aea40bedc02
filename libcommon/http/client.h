/* HTTP calls from the event loop, which nothing here blocks. Connections are kept alive, calls to
 * one service run side by side, and a redirect is an answer like any other. An https service
 * must show a certificate for its host from the system's authorities or those in SSL_CERT_FILE. */
#pragma once

#include "libcommon/http/http.h"

struct event_base;
struct http_client;
struct http_call;
struct tls_trust;

/* More calls than this at once to one host and port are HTTP_NOT_SENT. */
enum { HTTP_CALLS_PER_SERVICE = 256 };

/* Copied by http_client_call(). */
struct http_call_options {
	enum http_method method;
	const char *url;		   /* the service, for http_url_parse() */
	const char *target;		   /* "/path?query", escaped; follows the URL's prefix */
	const struct http_header *headers; /* or NULL */
	const char *content_type;	   /* NULL for JSON */
	const void *body;
	size_t length;
	int64_t timeout_ms;	/* for the whole call, with lookup and connection */
	size_t max_reply_bytes; /* 0 for 1 MiB */
};

/* Borrowed for the callback. */
struct http_response {
	enum http_outcome outcome;
	const char *problem;	  /* in words, unless answered; then "" */
	int status;		  /* 0 unless answered */
	const char *content_type; /* "" if none */
	const char *body;	  /* never NULL; a terminator follows it */
	size_t length;
};

typedef void http_response_handler(const struct http_response *response, void *context);

struct http_client *http_client_new(struct event_base *base) NEVER_NULL;

/* Sets which certificates to trust in place of the system's. Call it before the first request. */
bool http_client_trust(struct http_client *client, const struct tls_trust *trust,
		       struct error *error);

/* Calls in progress end without their callbacks. Never call it from a callback. Accepts NULL. */
void http_client_free(struct http_client *client);

/* `done`, which may be NULL, runs exactly once and never before this returns. The result is valid
 * until then. */
struct http_call *http_client_call(struct http_client *client,
				   const struct http_call_options *options,
				   http_response_handler *done, void *context);

/* Ends a call without its callback. The peer may still act on it. */
void http_call_cancel(struct http_call *call);

/* Blocking calls to the fleet API, on libcurl, over one kept-alive connection. A client belongs to
 * one thread at a time. It follows no redirect and reaches loopback through no proxy. */
#pragma once

#include "libcommon/daemon/flags.h"
#include "libcommon/http/http.h"

/* Where fleetd is and who calls. The address is the first of: `url`, MUSTER_API, and the file
 * api.url in the state folder (one line, such as http://127.0.0.1:8090). The token is the first
 * of: the content of `token_file`, MUSTER_TOKEN, and the file `token_name` in the state folder,
 * which goes only to that folder's fleetd or to loopback. Files are read at each call, so fleetd
 * may start later or move. With https, the folder's fleetd must hold the key in api.pin, and any
 * other a certificate from the system's authorities or those in SSL_CERT_FILE. */
struct fleet_access {
	const char *url;	/* or NULL */
	const char *token_file; /* or NULL */
	const char *dir;	/* NULL for the default state folder */
	const char *token_name; /* "admin.token" or "plugin-ID.token" */
};

/* The demo's state folder, for free(), if only the demo runs and nothing names another stack. */
char *fleet_access_demo_dir(const struct fleet_access *access);

/* Two rows for a table of flags, --api and --token-file, given a struct fleet_access *. */
#define FLEET_ACCESS_FLAGS(access)                                                 \
	{ .name = "api",                                                           \
	  .value = "URL",                                                          \
	  .help = "fleetd's address (else MUSTER_API, or from the state folder)",  \
	  .parse = fleet_flag_url,                                                 \
	  .target = &(access)->url },                                              \
	{                                                                          \
		.name = "token-file", .value = "FILE",                             \
		.help = "the token (else MUSTER_TOKEN, or from the state folder)", \
		.parse = flag_text, .target = &(access)->token_file                \
	}
flag_parser fleet_flag_url; /* const char * */

struct fleet_client;

struct fleet_request {
	enum http_method method;
	const char *path;   /* under /api/v1, such as "/drones?raw=1"; see http_escape() */
	const json_t *body; /* or NULL */
	const char *job;    /* sent as X-Muster-Job; or NULL */
	int64_t timeout_ms; /* 0 for 30 s */
	const char *key;    /* one word, sent as Idempotency-Key; or NULL */
	bool as_text;	    /* a good answer comes unparsed, as a JSON string */
	const char *text;   /* a body that is not JSON; or NULL */
};

struct fleet_reply {
	enum http_outcome outcome;
	int status;	    /* 0 unless answered */
	json_t *json;	    /* the caller's on success, and NULL otherwise */
	struct error error; /* the API's `detail`, or what else went wrong */
};

/* Copies `access`. Make the first client before starting any thread. */
struct fleet_client *fleet_client_new(const struct fleet_access *access) NEVER_NULL;
void fleet_client_free(struct fleet_client *client); /* accepts NULL */

/* True for a 2xx answer that is JSON, of at most 64 MiB. */
bool fleet_client_call(struct fleet_client *client, const struct fleet_request *request,
		       struct fleet_reply *reply);

/* The short form: the answer, for json_decref(), or NULL with the cause. It takes the reference to
 * `body`, which may be NULL. */
json_t *fleet_call(struct fleet_client *client, enum http_method method, json_t *body,
		   struct error *error, const char *path_format, ...) PRINTF_LIKE(5, 6);

/* Where the next call would go, for a client that opens a WebSocket there. */
struct fleet_location {
	char *url, *token;
	char *pin; /* for struct tls_trust; or NULL */
	bool local;
};

/* Call fleet_location_free() whatever the result. */
bool fleet_client_locate(const struct fleet_client *client, struct fleet_location *out,
			 struct error *error);
void fleet_location_free(struct fleet_location *location);

/* Ends the call in progress at once and fails all later ones. Safe from any thread. */
void fleet_client_abort(struct fleet_client *client);

/* Calls to an HTTP API from a test, on plain libcurl. Replies live until the test ends. */
#pragma once

#include "libcommon/base/json.h"
#include "test/support/test.h"

struct api {
	const char *url;   /* such as http://127.0.0.1:8090 */
	const char *token; /* or NULL */
};

struct api_reply {
	int status;	  /* 0 if there was no answer, and then `text` says why */
	const char *text; /* the body */
	json_t *json;	  /* the same parsed, or NULL */
};

/* `path` is under /api/v1, such as "/jobs?limit=5". `body` is JSON text, or NULL. */
struct api_reply api_call(const struct api *api, const char *method, const char *path,
			  const char *body);

/* GET /metrics, which is not under /api/v1. */
struct api_reply api_metrics(const struct api *api);

/* The value of the first sample there that starts with muster_ and `start`, or NAN. */
double api_metric(const struct api *api, const char *start);

/* As api_call(), failing the test on any other status. Returns the JSON. */
#define API_EXPECT(api, status, method, path, body) \
	api_expect(api, status, method, path, body, __FILE__, __LINE__)
#define API_GET(api, path) API_EXPECT(api, 200, "GET", path, NULL)
json_t *api_expect(const struct api *api, int status, const char *method, const char *path,
		   const char *body, const char *file, int line);

/* Requires the status, and that the body contains `part`. */
#define API_SAYS(api, code, method, path, body, part)                                \
	do {                                                                         \
		struct api_reply got = api_call(api, method, path, body);            \
		ck_assert_msg(got.status == (code), "%d: %s", got.status, got.text); \
		ASSERT_CONTAINS(got.text, part);                                     \
	} while (0)

/* A blocking socket to the server, for a test that writes HTTP itself. */
int api_connect(const struct api *api);

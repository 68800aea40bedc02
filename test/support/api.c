#include "test/support/api.h"

#include "libcommon/net/address.h"

#include <curl/curl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Reachable from here, so that the leak checker lets replies live. */
static json_t *kept;

static CURLcode perform(CURL *curl, const struct api *api, const char *body, FILE *answer)
{
	struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
	CURLcode code;

	if (api->token)
		headers = curl_slist_append(headers,
					    test_text("Authorization: Bearer %s", api->token));
	if (body)
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, 200L);
	code = curl_easy_perform(curl);
	curl_slist_free_all(headers);
	return code;
}

static struct api_reply call(const struct api *api, const char *method, const char *path,
			     const char *body)
{
	CURL *curl = must(curl_easy_init());
	char *text;
	size_t length;
	FILE *answer = must(open_memstream(&text, &length));
	struct api_reply reply = { 0 };
	long status = 0;

	curl_easy_setopt(curl, CURLOPT_URL, test_text("%s%s", api->url, path));
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);

	CURLcode code = perform(curl, api, body, answer);

	fclose(answer);
	if (code == CURLE_OK) {
		curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
		reply.json = json_loadb(text, length, JSON_DECODE_ANY, NULL);
	}
	reply.status = (int)status;
	reply.text = test_text("%s", code == CURLE_OK ? text : curl_easy_strerror(code));
	if (!kept)
		kept = json_array();
	json_array_append_new(kept, reply.json);
	free(text);
	curl_easy_cleanup(curl);
	return reply;
}

struct api_reply api_call(const struct api *api, const char *method, const char *path,
			  const char *body)
{
	return call(api, method, test_text("/api/v1%s", path), body);
}

struct api_reply api_metrics(const struct api *api)
{
	return call(api, "GET", "/metrics", NULL);
}

double api_metric(const struct api *api, const char *start)
{
	const char *line = strstr(api_metrics(api).text, test_text("\nmuster_%s", start));
	const char *value = line ? strstr(line, "} ") : NULL;

	return value ? strtod(value + 1, NULL) : NAN;
}

json_t *api_expect(const struct api *api, int status, const char *method, const char *path,
		   const char *body, const char *file, int line)
{
	struct api_reply reply = api_call(api, method, path, body);

	ck_assert_msg(reply.status == status, "%s:%d: %s %s gave %d, not %d: %.1000s", file, line,
		      method, path, reply.status, status, reply.text);
	return reply.json;
}

int api_connect(const struct api *api)
{
	struct endpoint endpoint;
	struct address address;
	struct error error;
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	ck_assert(endpoint_parse(strrchr(api->url, '/') + 1, &endpoint, &error));
	ck_assert(endpoint_resolve(&endpoint, NULL, &address, &error));
	ck_assert_int_eq(connect(fd, &address.any, address.length), 0);
	return fd;
}

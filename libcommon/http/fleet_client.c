/* Finds fleetd's address and token, and calls its API through libcurl. */
#include "libcommon/http/fleet_client.h"

#include "libcommon/base/file.h"

#include <curl/curl.h>
#include <event2/buffer.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
	DEFAULT_TIMEOUT_MS = 30000,
	CONNECT_TIMEOUT_MS = 5000,
	MAX_REPLY_BYTES = 64 << 20,
	MAX_FILE_BYTES = 4096,
};

struct fleet_client {
	char *url, *token, *token_file;		/* each NULL unless given */
	char *url_path, *pin_path, *token_path; /* in the state folder */
	CURLM *multi;				/* keeps the connection, and can be woken */
	CURL *easy;
	atomic_bool aborted;
};

/* One call. */
struct exchange {
	const struct fleet_request *request;
	struct fleet_location to;
	int sends;
	struct evbuffer *body;
	char problem[CURL_ERROR_SIZE];
};

bool fleet_flag_url(const struct flag *flag, const char *text, struct error *error)
{
	struct http_url url;

	*(const char **)flag->target = text;
	return http_url_parse(text, &url, error);
}

static char *copy_if_set(const char *text)
{
	return text && *text ? xstrdup(text) : NULL;
}

struct fleet_client *fleet_client_new(const struct fleet_access *access)
{
	struct fleet_client *client = NEW(struct fleet_client);
	char *dir = access->dir ? xstrdup(access->dir) : file_default_state_dir();

	client->url = copy_if_set(access->url ? access->url : getenv("MUSTER_API"));
	client->token = copy_if_set(getenv("MUSTER_TOKEN"));
	client->token_file = copy_if_set(access->token_file);
	client->url_path = xasprintf("%s/api.url", dir);
	client->pin_path = xasprintf("%s/api.pin", dir);
	client->token_path = xasprintf("%s/%s", dir, access->token_name);
	free(dir);
	curl_global_init(CURL_GLOBAL_DEFAULT);
	client->multi = must(curl_multi_init());
	client->easy = must(curl_easy_init());
	return client;
}

void fleet_client_free(struct fleet_client *client)
{
	if (!client)
		return;
	curl_easy_cleanup(client->easy);
	curl_multi_cleanup(client->multi);
	curl_global_cleanup();
	free(client->url);
	free(client->token);
	free(client->token_file);
	free(client->url_path);
	free(client->pin_path);
	free(client->token_path);
	free(client);
}

void fleet_client_abort(struct fleet_client *client)
{
	client->aborted = true;
	curl_multi_wakeup(client->multi);
}

static bool is_one_word(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at <= ' ' || *at > '~')
			return false;
	return *text;
}

static char *read_line(const char *path, struct error *error)
{
	return text_trim(file_read_text(path, MAX_FILE_BYTES, NULL, error));
}

static bool find_fleetd(const struct fleet_client *client, struct fleet_location *to,
			struct error *error)
{
	struct error cause;
	struct http_url url;

	to->url =
		client->url ? text_trim(xstrdup(client->url)) : read_line(client->url_path, &cause);
	if (!to->url)
		return FAIL(error, "fleetd is not running here (%s); start it, or give --api",
			    cause.text);
	if (!http_url_parse(to->url, &url, &cause))
		return FAIL(error, "%s: %s", client->url ? "MUSTER_API" : client->url_path,
			    cause.text);
	for (size_t end = strlen(to->url); to->url[end - 1] == '/'; end--)
		to->url[end - 1] = '\0';
	to->local = !client->url || http_url_is_loopback(&url);
	if (client->url || !url.tls)
		return true;
	to->pin = read_line(client->pin_path, error);
	return to->pin;
}

static bool find_token(const struct fleet_client *client, struct fleet_location *to,
		       struct error *error)
{
	const char *source = client->token_file ? client->token_file : client->token_path;
	struct error cause;

	if (!client->token_file && client->token) {
		source = "MUSTER_TOKEN";
		to->token = text_trim(xstrdup(client->token));
	} else if (client->token_file || to->local) {
		to->token = read_line(source, &cause);
	} else {
		error_set(&cause, "this machine's own is not sent to %s", to->url);
	}
	if (!to->token)
		return FAIL(error, "no token (%s); give --token-file or set MUSTER_TOKEN",
			    cause.text);
	return is_one_word(to->token) ||
	       FAIL(error, "%s must hold one token and nothing else", source);
}

bool fleet_client_locate(const struct fleet_client *client, struct fleet_location *out,
			 struct error *error)
{
	*out = (struct fleet_location){ 0 };
	return find_fleetd(client, out, error) && find_token(client, out, error);
}

void fleet_location_free(struct fleet_location *location)
{
	free(location->url);
	free(location->token);
	free(location->pin);
}

static size_t on_data(char *bytes, size_t size UNUSED, size_t count, void *context)
{
	struct evbuffer *body = context;

	if (evbuffer_get_length(body) + count > MAX_REPLY_BYTES)
		return 0;
	evbuffer_add(body, bytes, count);
	return count;
}

/* When a kept-alive connection dies unanswered, libcurl sends the request again by itself. A
 * command must never be given twice. */
static int before_send(void *context, char *peer UNUSED, char *local UNUSED, int peer_port UNUSED,
		       int local_port UNUSED)
{
	struct exchange *exchange = context;

	if (exchange->sends++ && exchange->request->method != HTTP_GET)
		return CURL_PREREQFUNC_ABORT;
	return CURL_PREREQFUNC_OK;
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *start,
				     const char *value)
{
	char *line = xasprintf("%s%s", start, value);

	headers = must(curl_slist_append(headers, line));
	free(line);
	return headers;
}

/* The folder's fleetd is reached by an address that its certificate need not name. */
static void set_trust(CURL *easy, const char *pin)
{
	const char *authorities = getenv("SSL_CERT_FILE");

	if (pin && curl_easy_setopt(easy, CURLOPT_PINNEDPUBLICKEY, pin) == CURLE_OK) {
		curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
		curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
	} else if (authorities && *authorities) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, authorities);
	}
}

static CURLcode run_transfer(struct fleet_client *client)
{
	CURLcode result = CURLE_ABORTED_BY_CALLBACK;
	int running = 1;
	int queued;

	curl_multi_add_handle(client->multi, client->easy);
	while (!client->aborted && curl_multi_perform(client->multi, &running) == CURLM_OK &&
	       running)
		curl_multi_poll(client->multi, NULL, 0, 1000, NULL);

	const CURLMsg *message = curl_multi_info_read(client->multi, &queued);

	if (message)
		result = message->data.result;
	curl_multi_remove_handle(client->multi, client->easy);
	return result;
}

static CURLcode transfer(struct fleet_client *client, struct exchange *exchange, long *status)
{
	const struct fleet_request *request = exchange->request;
	CURL *easy = client->easy;
	char *url = xasprintf("%s/api/v1%s", exchange->to.url, request->path);
	char *body = request->body   ? json_to_text(request->body)
		     : request->text ? xstrdup(request->text)
				     : NULL;
	struct curl_slist *headers = add_header(NULL, "Authorization: Bearer ", exchange->to.token);

	headers = add_header(
		headers, "Content-Type: ", request->text ? "application/octet-stream" : HTTP_JSON);
	headers = add_header(headers, "Expect:", "");
	if (request->job)
		headers = add_header(headers, "X-Muster-Job: ", request->job);
	if (request->key)
		headers = add_header(headers, "Idempotency-Key: ", request->key);
	curl_easy_setopt(easy, CURLOPT_URL, url);
	curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, http_method_name(request->method));
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
	if (body || request->method != HTTP_GET)
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body ? body : "");
	if (exchange->to.local)
		curl_easy_setopt(easy, CURLOPT_PROXY, "");
	set_trust(easy, exchange->to.pin);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
			 (long)(request->timeout_ms ?: DEFAULT_TIMEOUT_MS));
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
	curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_send);
	curl_easy_setopt(easy, CURLOPT_PREREQDATA, exchange);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange->body);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange->problem);

	CURLcode result = run_transfer(client);

	curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, status);
	curl_easy_reset(easy);
	curl_slist_free_all(headers);
	free(body);
	free(url);
	return result;
}

static void explain_failure(const struct exchange *exchange, CURLcode result,
			    struct fleet_reply *reply)
{
	const char *cause = *exchange->problem ? exchange->problem : curl_easy_strerror(result);

	if (!exchange->sends) {
		error_set(&reply->error, "cannot reach fleetd at %s: %s", exchange->to.url,
			  result == CURLE_COULDNT_CONNECT ? "nothing answers there" : cause);
	} else if (result == CURLE_WRITE_ERROR) {
		reply->outcome = HTTP_TOO_LARGE;
		error_set(&reply->error, "the answer is over %d MiB", MAX_REPLY_BYTES >> 20);
	} else {
		reply->outcome = HTTP_NO_ANSWER;
		error_set(&reply->error, "no answer from fleetd at %s (%s)%s", exchange->to.url,
			  result == CURLE_OPERATION_TIMEDOUT ? "timed out" : "the connection broke",
			  exchange->request->method == HTTP_GET ? "" : "; it may have acted");
	}
}

static void read_answer(const struct exchange *exchange, int status, struct fleet_reply *reply)
{
	struct error ignored;
	const char *text = (const char *)evbuffer_pullup(exchange->body, -1) ?: "";
	size_t length = evbuffer_get_length(exchange->body);
	json_t *json = exchange->request->as_text && status / 100 == 2
			       ? json_stringn_nocheck(text, length)
			       : json_parse(text, length, &ignored);
	const char *detail = json_get_text(json, "detail");

	reply->outcome = HTTP_ANSWERED;
	reply->status = status;
	if (json && status / 100 == 2) {
		reply->json = json;
		return;
	}
	if (*detail)
		error_set(&reply->error, "%s", detail);
	else
		error_set(&reply->error, "%s answered with status %d%s", exchange->to.url, status,
			  json ? "" : " and no JSON; is that the fleet API?");
	json_decref(json);
}

bool fleet_client_call(struct fleet_client *client, const struct fleet_request *request,
		       struct fleet_reply *reply)
{
	struct exchange exchange = { .request = request, .body = must(evbuffer_new()) };

	*reply = (struct fleet_reply){ .outcome = HTTP_NOT_SENT };
	if (request->job && !is_one_word(request->job)) {
		error_set(&reply->error, "that is no job id");
	} else if (request->key && !is_one_word(request->key)) {
		error_set(&reply->error, "an idempotency key is one word");
	} else if (fleet_client_locate(client, &exchange.to, &reply->error)) {
		long status = 0;
		CURLcode result = transfer(client, &exchange, &status);

		if (result == CURLE_OK)
			read_answer(&exchange, (int)status, reply);
		else
			explain_failure(&exchange, result, reply);
	}
	evbuffer_free(exchange.body);
	fleet_location_free(&exchange.to);
	return reply->json;
}

json_t *fleet_call(struct fleet_client *client, enum http_method method, json_t *body,
		   struct error *error, const char *path_format, ...)
{
	struct fleet_reply reply;
	char *path;
	va_list args;

	va_start(args, path_format);
	path = xvasprintf(path_format, args);
	va_end(args);

	const struct fleet_request request = { .method = method, .path = path, .body = body };

	if (!fleet_client_call(client, &request, &reply))
		*error = reply.error;
	json_decref(body);
	free(path);
	return reply.json;
}

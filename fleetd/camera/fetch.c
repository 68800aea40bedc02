/* Downloads one picture from a camera's URL. */
#include "fleetd/camera/fetch.h"

#include <curl/curl.h>
#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct download {
	CURL *curl;
	struct evbuffer *body;
	bool has_frame, too_large;
	const atomic_bool *abandon;
};

bool fetch_check_url(const char *url, struct error *error)
{
	if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
		return FAIL(error, "the URL must start with http:// or https://");

	CURLU *parsed = must(curl_url());
	CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, 0);

	curl_url_cleanup(parsed);
	return code == CURLUE_OK ||
	       FAIL(error, "the URL is not valid (%s); in a password, write @ as %%40 and so on",
		    curl_url_strerror(code));
}

static bool is_stream(CURL *curl)
{
	const char *type = NULL;

	curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type);
	return type && strncasecmp(type, "multipart/", 10) == 0;
}

/* Drops what is before the first frame. A frame's end is looked for only when the newest bytes may
 * hold it. */
static bool has_frame(struct evbuffer *body, size_t news)
{
	struct evbuffer_ptr from, start = evbuffer_search(body, "\xff\xd8\xff", 3, NULL);

	if (start.pos < 0) {
		evbuffer_drain(body,
			       evbuffer_get_length(body) > 2 ? evbuffer_get_length(body) - 2 : 0);
		return false;
	}
	evbuffer_drain(body, start.pos);

	size_t length = evbuffer_get_length(body);

	evbuffer_ptr_set(body, &from, length > news ? length - news - 1 : 0, EVBUFFER_PTR_SET);
	return evbuffer_search(body, "\xff\xd9", 2, &from).pos >= 0 &&
	       picture_jpeg_length(evbuffer_pullup(body, -1), length);
}

static size_t on_data(char *data, size_t one UNUSED, size_t length, void *context)
{
	struct download *download = context;

	download->too_large = evbuffer_get_length(download->body) + length > FETCH_MAX_BYTES;
	evbuffer_add(download->body, data, length);
	download->has_frame = is_stream(download->curl) && has_frame(download->body, length);
	return download->too_large || download->has_frame ? 0 : length;
}

static int on_progress(void *context, curl_off_t a UNUSED, curl_off_t b UNUSED, curl_off_t c UNUSED,
		       curl_off_t d UNUSED)
{
	const struct download *download = context;

	return *download->abandon;
}

static bool download_picture(struct download *download, const char *url, struct error *error)
{
	CURL *curl = download->curl;
	const char *authorities = getenv("SSL_CERT_FILE");
	long status = 0;

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BASIC | CURLAUTH_DIGEST);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)FETCH_TIMEOUT_MS);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, download);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, download);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	if (authorities && *authorities)
		curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);

	CURLcode code = curl_easy_perform(curl);

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	if (status == 401 || status == 403)
		return FAIL(error, "the camera refused the user or password (HTTP %ld)", status);
	if (status && status != 200)
		return FAIL(error, "the camera answered HTTP %ld", status);
	if (download->too_large)
		return FAIL(error, "the camera's picture is larger than 32 MiB");
	if (code == CURLE_OPERATION_TIMEDOUT)
		return FAIL(error, "the camera gave no picture within %d s",
			    FETCH_TIMEOUT_MS / 1000);
	return code == CURLE_OK || download->has_frame ||
	       FAIL(error, "the camera gave no picture: %s", curl_easy_strerror(code));
}

bool fetch_picture(const char *url, const atomic_bool *abandon, struct bytes *out,
		   struct error *error)
{
	struct download download = { .curl = must(curl_easy_init()),
				     .body = must(evbuffer_new()),
				     .abandon = abandon };
	bool ok = download_picture(&download, url, error);

	if (ok) {
		size_t length = evbuffer_get_length(download.body);

		out->data = xmalloc(length + 1);
		evbuffer_remove(download.body, out->data, length);
		out->length = download.has_frame ? picture_jpeg_length(out->data, length) : length;
	}
	curl_easy_cleanup(download.curl);
	evbuffer_free(download.body);
	return ok;
}

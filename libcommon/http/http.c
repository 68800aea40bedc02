/* Method names, and parsing and checking of URLs. */
#include "libcommon/http/http.h"

#include <arpa/inet.h>
#include <event2/http.h>
#include <string.h>
#include <strings.h>

_Static_assert((int)HTTP_GET == EVHTTP_REQ_GET && (int)HTTP_POST == EVHTTP_REQ_POST &&
		       (int)HTTP_PUT == EVHTTP_REQ_PUT && (int)HTTP_DELETE == EVHTTP_REQ_DELETE &&
		       (int)HTTP_PATCH == EVHTTP_REQ_PATCH,
	       "methods pass to and from evhttp as they are");

const char *http_method_name(enum http_method method)
{
	switch (method) {
	case HTTP_GET:
		return "GET";
	case HTTP_POST:
		return "POST";
	case HTTP_PUT:
		return "PUT";
	case HTTP_DELETE:
		return "DELETE";
	case HTTP_PATCH:
		return "PATCH";
	default:
		return "";
	}
}

char *http_escape(const char *text)
{
	return must(evhttp_uriencode(text, -1, 0));
}

static bool take_url(const struct evhttp_uri *uri, struct http_url *out, struct error *error)
{
	const char *scheme = uri ? evhttp_uri_get_scheme(uri) : NULL;
	const char *host = uri ? evhttp_uri_get_host(uri) : NULL;

	if (!scheme || !host || !*host ||
	    (strcasecmp(scheme, "http") != 0 && strcasecmp(scheme, "https") != 0))
		return FAIL(error, "expected a URL such as http://HOST:PORT");
	if (evhttp_uri_get_userinfo(uri) || evhttp_uri_get_query(uri) ||
	    evhttp_uri_get_fragment(uri))
		return FAIL(error, "the URL may have no user, password, query or fragment");

	const char *path = evhttp_uri_get_path(uri);
	size_t path_length = strlen(path);
	int bracket = host[0] == '[';
	int port = evhttp_uri_get_port(uri);

	if (strlen(host) >= sizeof(out->host) || path_length >= sizeof(out->prefix))
		return FAIL(error, "the URL is too long");
	if (port == 0)
		return FAIL(error, "the URL's port must be 1 to 65535");
	while (path_length && path[path_length - 1] == '/')
		path_length--;
	out->tls = strcasecmp(scheme, "https") == 0;
	out->port = port > 0 ? port : out->tls ? 443 : 80;
	TEXT_SET(out->host, "%.*s", (int)strlen(host) - 2 * bracket, host + bracket);
	TEXT_SET(out->prefix, "%.*s", (int)path_length, path);
	return true;
}

bool http_url_parse(const char *text, struct http_url *out, struct error *error)
{
	struct evhttp_uri *uri = evhttp_uri_parse(text);
	bool ok = take_url(uri, out, error);

	if (uri)
		evhttp_uri_free(uri);
	return ok;
}

void http_url_authority(const struct http_url *url, char out[HTTP_AUTHORITY_SIZE])
{
	text_format(out, HTTP_AUTHORITY_SIZE, strchr(url->host, ':') ? "[%s]:%u" : "%s:%u",
		    url->host, url->port);
}

bool http_check_call(const char *target, const struct http_header *headers, struct error *error)
{
	for (const struct http_header *each = headers; each && each->name; each++)
		if (strpbrk(each->name, "\r\n") || strpbrk(each->value, "\r\n"))
			return FAIL(error, "a header holds a line break");
	for (const char *at = target; *at; at++)
		if ((unsigned char)*at <= ' ')
			return FAIL(error, "the path holds a space or a control character");
	return true;
}

/* Connecting to the unspecified address reaches this machine too. */
bool http_url_is_loopback(const struct http_url *url)
{
	struct in_addr v4;
	struct in6_addr v6;

	if (inet_pton(AF_INET, url->host, &v4) == 1)
		return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET || v4.s_addr == INADDR_ANY;
	if (inet_pton(AF_INET6, url->host, &v6) == 1)
		return IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_UNSPECIFIED(&v6);
	return strcasecmp(url->host, "localhost") == 0;
}

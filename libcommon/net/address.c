#include "libcommon/net/address.h"

#include <errno.h>
#include <event2/util.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

bool endpoint_parse(const char *text, struct endpoint *out, struct error *error)
{
	const char *colon = strrchr(text, ':');
	int64_t port;

	if (!colon)
		return FAIL(error, "expected HOST:PORT");
	if (!text_to_integer(colon + 1, &port) || port < 0 || port > UINT16_MAX)
		return FAIL(error, "the port must be a number up to 65535");

	size_t length = (size_t)(colon - text);

	if (length >= 2 && text[0] == '[' && colon[-1] == ']') {
		text++;
		length -= 2;
	} else if (memchr(text, ':', length)) {
		return FAIL(error, "expected HOST:PORT, with an IPv6 address in brackets");
	}
	if (length >= sizeof(out->host))
		return FAIL(error, "the host name is too long");
	TEXT_SET(out->host, "%.*s", (int)length, text);
	out->port = (uint16_t)port;
	return true;
}

bool endpoint_resolve(const struct endpoint *endpoint, const char *empty_host, struct address *out,
		      struct error *error)
{
	const char *host = *endpoint->host ? endpoint->host : empty_host;
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	char port[8];

	TEXT_SET(port, "%u", endpoint->port);

	int status = getaddrinfo(host, port, &hints, &found);

	if (status != 0)
		return FAIL(error, "cannot look up %s: %s", host, gai_strerror(status));

	/* Radio bridges, simulators and boards speak IPv4, so "localhost" must not mean ::1. */
	const struct addrinfo *best = found;

	for (const struct addrinfo *each = found->ai_next; each; each = each->ai_next)
		if (each->ai_family == AF_INET && best->ai_family != AF_INET)
			best = each;
	*out = (struct address){ .length = best->ai_addrlen };
	memcpy(&out->storage, best->ai_addr, best->ai_addrlen);
	freeaddrinfo(found);
	return true;
}

bool flag_endpoint(const struct flag *flag, const char *text, struct error *error)
{
	return endpoint_parse(text, flag->target, error);
}

bool flag_listen(const struct flag *flag, const char *text, struct error *error)
{
	struct endpoint endpoint;

	return endpoint_parse(text, &endpoint, error) &&
	       endpoint_resolve(&endpoint, "127.0.0.1", flag->target, error);
}

const char *address_format(const struct address *address, char out[ADDRESS_TEXT_SIZE])
{
	char host[64];
	char port[8];

	if (getnameinfo(&address->any, address->length, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV) != 0)
		text_format(out, ADDRESS_TEXT_SIZE, "none");
	else if (address->any.sa_family == AF_INET6)
		text_format(out, ADDRESS_TEXT_SIZE, "[%s]:%s", host, port);
	else
		text_format(out, ADDRESS_TEXT_SIZE, "%s:%s", host, port);
	return out;
}

struct address address_of_socket(int fd)
{
	struct address address = { .length = sizeof(address.storage) };

	if (getsockname(fd, &address.any, &address.length) != 0)
		address.length = 0;
	return address;
}

bool address_equal(const struct address *a, const struct address *b)
{
	return a->length && a->length == b->length && evutil_sockaddr_cmp(&a->any, &b->any, 1) == 0;
}

int address_listen(const struct address *address, int type, struct error *error)
{
	static const int on = 1;
	int fd = socket(address->any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	bool stream = type == SOCK_STREAM;

	/* Not for datagrams, where it would let two programs split one port's traffic. */
	if (fd >= 0 && stream) {
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	}
	if (fd >= 0 && bind(fd, &address->any, address->length) == 0 &&
	    (!stream || listen(fd, SOMAXCONN) == 0))
		return fd;

	int cause = errno;
	char text[ADDRESS_TEXT_SIZE];

	error_set(error, "cannot listen on %s: %s", address_format(address, text), strerror(cause));
	if (fd >= 0)
		close(fd);
	errno = cause;
	return -1;
}

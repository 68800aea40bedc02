#include "test/support/loopback.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <signal.h>

struct address loopback_any_port(void)
{
	struct address address;
	struct error error;

	signal(SIGPIPE, SIG_IGN);
	ck_assert(endpoint_resolve(&(struct endpoint){ 0 }, "127.0.0.1", &address, &error));
	return address;
}

const char *loopback_url(const struct address *address)
{
	char text[ADDRESS_TEXT_SIZE];

	return test_text("http://%s", address_format(address, text));
}

int loopback_connect(const struct address *address)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	ck_assert_int_eq(connect(fd, &address->any, address->length), 0);
	evutil_make_socket_nonblocking(fd);
	return fd;
}

int loopback_accept(struct event_base *base, int listener)
{
	int fd = -1;

	LOOP_UNTIL(base, (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0,
		   20);
	return fd;
}

static bool send_some(int fd, const char **text, size_t *left)
{
	ssize_t sent = send(fd, *text, *left, MSG_NOSIGNAL);

	if (sent < 0)
		return errno != EAGAIN;
	*text += sent;
	*left -= (size_t)sent;
	return !*left;
}

void loopback_send(struct event_base *base, int fd, const char *text)
{
	size_t left = strlen(text);

	LOOP_UNTIL(base, send_some(fd, &text, &left), 20);
}

static bool read_some(int fd, char *text, size_t size, const char *end)
{
	size_t used = strlen(text);

	ck_assert_uint_lt(used + 1, size);

	ssize_t got = recv(fd, text + used, size - used - 1, 0);

	if (got > 0)
		return end && strstr(text, end);
	return got == 0 || errno != EAGAIN;
}

const char *loopback_read(struct event_base *base, int fd, const char *end)
{
	char text[64 << 10] = "";

	LOOP_UNTIL(base, read_some(fd, text, sizeof(text), end), 20);
	return test_text("%s", text);
}

void loopback_keep_response(const struct http_response *response, void *context)
{
	struct kept_response *kept = context;

	kept->count++;
	kept->is = *response;
	kept->is.problem = test_text("%s", response->problem);
	kept->is.content_type = test_text("%s", response->content_type);
	kept->is.body = test_text("%s", response->body);
}

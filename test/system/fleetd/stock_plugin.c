#include "test/system/fleetd/stock_plugin.h"

#include "test/support/network.h"
#include "test/support/test.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { FLOOD_BYTES = 9 << 20 };

struct stock_plugin stock;

static int listener;
static atomic_int waiting = -1;
static pthread_t thread;

static void answer(int fd, int status)
{
	size_t length = status == STOCK_FLOODS ? FLOOD_BYTES : 2;
	char *body = memset(xmalloc(length), ' ', length);
	char head[160];

	body[0] = '{';
	body[1] = '}';
	TEXT_SET(head,
		 "HTTP/1.1 %d Any\r\nConnection: close\r\nLocation: /jobs\r\n"
		 "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n",
		 status > 0 ? status : 200, length);
	if (status != STOCK_DROPS) {
		send(fd, head, strlen(head), MSG_NOSIGNAL);
		send(fd, body, length, MSG_NOSIGNAL);
	}
	free(body);
	close(fd);
}

void stock_answer_waiting(int status)
{
	answer(atomic_exchange(&waiting, -1), status);
}

static bool is_whole(const char *request)
{
	const char *body = strstr(request, "\r\n\r\n");
	const char *length = strcasestr(request, "Content-Length:");

	return body && (!length || strlen(body + 4) >= strtoul(strchr(length, ':') + 1, NULL, 10));
}

static void serve_one(int fd)
{
	char request[8192] = "";

	for (size_t used = 0; !is_whole(request);) {
		ssize_t got = recv(fd, request + used, sizeof(request) - 1 - used, 0);

		if (got <= 0) {
			close(fd);
			return;
		}
		used += (size_t)got;
	}

	bool starts = strncmp(request, "POST /jobs ", 11) == 0;
	bool stops = strstr(request, "/stopped HTTP/");
	bool probes = strncmp(request, "GET /jobs/", 10) == 0;
	int status = starts ? stock.start_status : stops ? stock.stop_status : stock.other_status;

	if (probes) {
		answer(fd, 200);
		return;
	}
	if (status == STOCK_WAITS)
		waiting = fd;
	++*(starts ? &stock.starts : stops ? &stock.stops : &stock.others);
	if (status != STOCK_WAITS)
		answer(fd, status);
}

static void *serve(void *context UNUSED)
{
	for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
		serve_one(fd);
	return NULL;
}

void stock_start(void)
{
	listener = network_listen_blocking();
	stock.url = test_text("http://%s", network_name(listener));
	stock.start_status = stock.stop_status = stock.other_status = 200;
	ck_assert_int_eq(pthread_create(&thread, NULL, serve, NULL), 0);
}

void stock_stop(void)
{
	shutdown(listener, SHUT_RDWR);
	pthread_join(thread, NULL);
	close(listener);
}

const char *stock_manifest(const char *id, const char *more)
{
	return test_text("{\"id\":\"%s\",\"service_url\":\"%s\"%s}", id, stock.url, more);
}

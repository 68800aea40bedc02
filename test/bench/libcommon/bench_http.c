/* What the server's routing and limits cost, beside bare evhttp with the same cached reply. */
#include "test/support/loopback.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { CONNECTIONS = 16, ROUNDS = 5, BYTES_PER_ROUND = 300 << 20, MAX_TURNS = 2000 };

static struct http_blob *blob;

static void on_bare(struct evhttp_request *request, void *context UNUSED)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", HTTP_JSON);
	evbuffer_add_reference(evhttp_request_get_output_buffer(request), blob->bytes, blob->length,
			       NULL, NULL);
	evhttp_send_reply(request, 200, NULL, NULL);
}

static void on_routed(struct http_request *request, void *context UNUSED)
{
	http_reply_blob(request, 200, HTTP_JSON, blob);
}

static struct address listen_bare(struct event_base *base)
{
	const struct address any = loopback_any_port();
	struct evhttp *evhttp = evhttp_new(base);
	struct error error;
	int fd = address_listen(&any, SOCK_STREAM, &error);

	evhttp_accept_socket(evhttp, fd);
	evhttp_set_gencb(evhttp, on_bare, NULL);
	return address_of_socket(fd);
}

/* The wanted route is the last of forty. */
static struct address listen_routed(struct event_base *base)
{
	static struct http_route routes[41];
	const struct address any = loopback_any_port();
	struct error error;
	struct http_server *server = http_server_new(base, &any, NULL, &error);

	for (int i = 0; i < 40; i++)
		routes[i] = (struct http_route){ HTTP_GET,
						 i < 39 ? test_text("/api/v1/other%d/{name}", i)
							: "/api/v1/drones/{name}",
						 on_routed, 0 };
	http_server_route(server, routes, NULL);
	return *http_server_address(server);
}

static pid_t serve(struct address (*listen_on)(struct event_base *), struct address *address)
{
	int fds[2];

	ck_assert_int_eq(pipe(fds), 0);

	pid_t pid = fork();

	if (pid == 0) {
		struct event_base *base = event_base_new();

		prctl(PR_SET_PDEATHSIG, SIGKILL);
		*address = listen_on(base);
		_exit(write(fds[1], address, sizeof(*address)) < 0 || event_base_dispatch(base));
	}
	ck_assert_int_eq(read(fds[0], address, sizeof(*address)), sizeof(*address));
	close(fds[0]);
	close(fds[1]);
	return pid;
}

/* The body ends in the only closing brace. */
static bool read_reply(int fd)
{
	static char bytes[128 << 10];
	ssize_t got;

	while ((got = read(fd, bytes, sizeof(bytes))) > 0 && bytes[got - 1] != '}')
		;
	return got > 0;
}

static double cpu_us_per_reply(struct address (*listen_on)(struct event_base *))
{
	static const char request[] = "GET /api/v1/drones/wing1 HTTP/1.1\r\nHost: bench\r\n\r\n";
	int turns = (int)fmin(MAX_TURNS, (double)BYTES_PER_ROUND / CONNECTIONS / blob->length);
	struct address address;
	struct rusage used;
	pid_t pid = serve(listen_on, &address);
	int fds[CONNECTIONS];
	bool ok = true;

	for (int i = 0; i < CONNECTIONS; i++) {
		fds[i] = loopback_connect(&address);
		fcntl(fds[i], F_SETFL, 0);
	}
	for (int turn = 0; turn < turns; turn++) {
		for (int i = 0; i < CONNECTIONS; i++)
			ok &= write(fds[i], request, strlen(request)) > 0;
		for (int i = 0; i < CONNECTIONS; i++)
			ok &= read_reply(fds[i]);
	}
	kill(pid, SIGKILL);
	wait4(pid, NULL, 0, &used);
	for (int i = 0; i < CONNECTIONS; i++)
		close(fds[i]);
	ck_assert(ok);
	return ((double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1e6 +
		(double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec)) /
	       (turns * CONNECTIONS);
}

START_TEST(cached_replies)
{
	static const int sizes[] = { 700, 70000 };

	printf("Server CPU per cached reply, %d connections, best of %d\n"
	       "%8s %10s %10s %7s\n",
	       CONNECTIONS, ROUNDS, "bytes", "evhttp us", "ours us", "ratio");
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
		double bare = INFINITY;
		double ours = INFINITY;

		blob = http_blob_new(xasprintf("{%*s}", sizes[i] - 2, ""), (size_t)sizes[i]);
		for (int round = 0; round < ROUNDS; round++) {
			bare = fmin(bare, cpu_us_per_reply(listen_bare));
			ours = fmin(ours, cpu_us_per_reply(listen_routed));
		}
		printf("%8d %10.1f %10.1f %7.2f\n", sizes[i], bare, ours, ours / bare);
		http_blob_release(blob);
	}
	fflush(stdout);
}
END_TEST

TEST_MAIN(120, ONCE(cached_replies))

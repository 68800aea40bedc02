/* fleetd itself, on a thread, with a real stack and two simulated vehicles behind it. Each piece is
 * a request by the admin, or after a "!" by a plugin: a method and a path under /api/v1, a newline
 * and a body. Bodies name URLs that fleetd then calls, so all runs in a network of its own. */
int fleetd_main(int argc, char **argv);
#define main fleetd_main
#include "fleetd/main.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

#include "test/fuzz/fuzz.h"
#include "test/support/network.h"
#include "test/support/process.h"

#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>

/* A command is answered once the vehicle shows it; few are worth waiting for. */
enum { PATIENCE_MS = 50 };

#define LISTEN "127.0.0.1:8090"

static const char *const *const daemons[] = {
	ARGS("brokerd", "--silence", "600"),
	ARGS("jobd"),
	ARGS("mspsim", "--udp", "127.0.0.1:14561", "--pilot", "auto", "--set",
	     "nav_wp_mission_restart=START"),
	ARGS("mspd", "--name", "quad1", "--udp", "127.0.0.1:14561", "--bind", "127.0.0.1:0",
	     "--authority", "modes"),
	ARGS("rovesim", "--manifest", "rovesim"),
	ARGS("rovecommd", "--name", "rover1", "--manifest", "rovesim"),
	ARGS("camerad", "--simulate", "quad1"),
	ARGS("muster-patrol"),
	ARGS("muster-dispatch"),
};
static struct process *processes[ARRAY_LEN(daemons)];
static struct address listener;
static const char *dir;

static void *run_fleetd(void *context UNUSED)
{
	const char *argv[] = { "fleetd", "--dir",	dir,	 "--listen",
			       LISTEN,	 "--log-level", "error", NULL };

	exit(fleetd_main(ARRAY_LEN(argv) - 1, (char **)argv));
}

void fuzz_start(void)
{
	pthread_t thread;

	network_isolate();
	setenv("DBUS_SYSTEM_BUS_ADDRESS", "unix:path=/dev/null", 1);
	dir = test_folder();
	for (size_t i = 0; i < ARRAY_LEN(daemons); i++)
		processes[i] = process_start(dir, daemons[i]);
	listener = network_address(LISTEN);
	pthread_create(&thread, NULL, run_fleetd, NULL);
	WAIT_UNTIL(access(test_text("%s/api.url", dir), F_OK) == 0, 120);
}

/* Read each time, since a request may replace it. */
static char *read_token(bool plugin)
{
	char path[PATH_MAX];
	struct error error;

	TEXT_SET(path, "%s/%s.token", dir, plugin ? "plugin-patrol" : "admin");
	return file_read_text(path, 256, NULL, &error) ?: xstrdup("");
}

static void call(const char *text, size_t size)
{
	bool plugin = *text == '!';
	const char *method = text + plugin;
	int method_length = (int)strcspn(method, " \n");
	const char *path = method + method_length + (method[method_length] == ' ');
	int path_length = (int)strcspn(path, "\n");
	const char *body = path + path_length + (path[path_length] == '\n');
	size_t length = text + size - body;
	char *token = read_token(plugin);
	struct pollfd socket = { .fd = fuzz_connect(&listener), .events = POLLIN };
	char *head = xasprintf("%.*s /api/v1%.*s HTTP/1.1\r\nAuthorization: Bearer "
			       "%.*s\r\nContent-Length: %zu\r\n\r\n",
			       method_length, method, path_length, path, (int)strcspn(token, "\n"),
			       token, length);
	char reply[512] = "";

	send(socket.fd, head, strlen(head), length ? MSG_MORE : 0);
	send(socket.fd, body, length, 0);
	if (poll(&socket, 1, PATIENCE_MS) == 1 && recv(socket.fd, reply, sizeof(reply) - 1, 0) > 0)
		ck_assert_msg(strncmp(reply, "HTTP/1.1 500", 12) != 0, "%s", reply);
	close(socket.fd);
	free(head);
	free(token);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct reader input = reader_of(data, size), piece;

	for (int calls = 0; calls < 8 && fuzz_next_piece(&input, &piece); calls++) {
		char *text = fuzz_text(piece.at, piece.left);

		call(text, piece.left);
		free(text);
	}
	for (size_t i = 0; i < ARRAY_LEN(processes); i++)
		if (waitpid(processes[i]->pid, NULL, WNOHANG) != 0)
			ck_abort_msg("%s has died: see %s", daemons[i][0], processes[i]->log);
}

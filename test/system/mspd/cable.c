#include "test/system/mspd/cable.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>

enum { POLL_US = 100000, PATIENCE_S = 60 };

int cable_connect(const char *text, int type)
{
	struct address address = network_address(text);
	int fd = socket(address.any.sa_family, type | SOCK_CLOEXEC, 0);

	ck_assert_msg(connect(fd, &address.any, address.length) == 0, "cannot reach %s: %m", text);
	return fd;
}

static void put(int fd, const struct address *to, const void *bytes, ssize_t length)
{
	if (length > 0 && (to ? sendto(fd, bytes, length, 0, &to->any, to->length)
			      : write(fd, bytes, length)) < 0)
		_exit(1);
}

enum { LIFELINE, FAR, MOUTH, EAR, ENDS };

static _Noreturn void pump(struct pollfd ends[ENDS], const struct address *to)
{
	char bytes[1024];

	while (poll(ends, ENDS, -1) > 0 && !ends[LIFELINE].revents) {
		for (int end = FAR; end < ENDS; end++) {
			ssize_t length =
				ends[end].revents ? read(ends[end].fd, bytes, sizeof(bytes)) : -1;

			if (length == 0)
				ends[end].fd = -1;
			else if (end == FAR)
				put(ends[MOUTH].fd, to, bytes, length);
			else
				put(ends[FAR].fd, NULL, bytes, length);
		}
	}
	put(ends[MOUTH].fd, to, "$X>\0j\0\x12\0\2", 9);
	usleep(POLL_US);
	_exit(0);
}

static struct cable start(int ear, int mouth, const struct address *to, const char *tcp)
{
	int far = cable_connect(tcp, SOCK_STREAM);
	int lifeline[2];

	ck_assert_int_eq(pipe2(lifeline, O_CLOEXEC), 0);

	pid_t pid = fork();

	if (pid == 0) {
		close(lifeline[1]);
		pump((struct pollfd[]){ { lifeline[0], POLLIN, 0 },
					{ far, POLLIN, 0 },
					{ mouth, POLLIN, 0 },
					{ ear, POLLIN, 0 } },
		     to);
	}
	close(lifeline[0]);
	close(far);
	close(mouth);
	if (ear >= 0)
		close(ear);
	return (struct cable){ pid, lifeline[1], NULL };
}

struct cable cable_serial(const char *path, const char *tcp)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);

	if (master < 0 || unlockpt(master) != 0)
		test_skip("cannot make a pseudo-terminal: %m");

	/* Kept open by the cable, whose own end would otherwise fail between two users. */
	const char *device = test_text("%s", ptsname(master));
	int slave = open(device, O_RDWR | O_NOCTTY | O_CLOEXEC);
	struct cable cable = start(-1, master, NULL, tcp);

	close(slave);
	ck_assert_int_eq(symlink(device, path), 0);
	cable.path = path;
	return cable;
}

struct cable cable_bridge(int ear, int mouth, const char *to, const char *tcp)
{
	struct address address = network_address(to);

	return start(ear, mouth, &address, tcp);
}

void cable_pull(struct cable *cable)
{
	if (cable->path)
		unlink(cable->path);
	ck_assert_int_eq(write(cable->lifeline, "", 1), 1);
	ck_assert_int_eq(waitpid(cable->pid, NULL, 0), cable->pid);
	close(cable->lifeline);
}

static json_t *get(const struct stack *stack, const char *name, const char *suffix)
{
	struct api_reply reply =
		api_call(&stack->admin, "GET", test_text("/drones/%s%s", name, suffix), NULL);

	return reply.status == 200 ? reply.json : NULL;
}

json_t *cable_report(const struct stack *stack, const char *name)
{
	return get(stack, name, "/link");
}

void cable_await_state(const struct stack *stack, const char *name, const char *state)
{
	WAIT_UNTIL_DOING(strcmp(json_get_text(cable_report(stack, name), "state"), state) == 0,
			 PATIENCE_S, usleep(POLL_US));
}

json_t *cable_await_online(const struct stack *stack, const char *name, bool online)
{
	json_t *view = NULL;

	WAIT_UNTIL_DOING((view = get(stack, name, "")) && json_get_bool(view, "online") == online,
			 PATIENCE_S, usleep(POLL_US));
	return view;
}

int cable_count_logged(const struct stack *stack, const char *name, const char *words)
{
	const json_t *log = json_object_get(cable_report(stack, name), "log");
	int count = 0;

	for (size_t i = 0; i < json_array_size(log); i++)
		count += strstr(json_get_text(json_array_get(log, i), "text"), words) != NULL;
	return count;
}

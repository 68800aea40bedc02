#include "test/support/rover.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>

enum { MAX_ARGS = 48, POLL_US = 50000 };

struct sockaddr_in rover_address(enum rover_host host, uint16_t port)
{
	uint32_t own = 0x2000 + (uint32_t)getpid() % 0xd000;

	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr = { htonl(127U << 24 | own << 8 | host) } };
}

const char *rover_host(enum rover_host host)
{
	return test_text("%s", inet_ntoa(rover_address(host, 0).sin_addr));
}

static struct process *start(const char *dir, const char *const *first, const char *manifest,
			     const char *const *flags)
{
	const char *const *lists[] = {
		first,
		ARGS("--manifest", manifest, "--all-boards", rover_host(HOST_STRANGER + 1),
		     "--board", test_text("core=%s", rover_host(HOST_CORE)), "--board",
		     test_text("nav=%s", rover_host(HOST_NAV)), "--board",
		     test_text("pms=%s", rover_host(HOST_PMS)), "--board",
		     test_text("autonomy=%s", rover_host(HOST_AUTONOMY))),
		flags,
	};
	const char *argv[MAX_ARGS] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		for (const char *const *word = lists[i]; word && *word && count < MAX_ARGS - 1;
		     word++)
			argv[count++] = *word;
	return process_start(dir, argv);
}

struct process *rover_start_sim(const char *dir, const char *manifest, const char *const *flags)
{
	return start(dir, ARGS("rovesim", "--effort", "1"), manifest, flags);
}

struct process *rover_start_link(const char *dir, const char *manifest, const char *const *flags)
{
	return start(dir, ARGS("rovecommd", "--name", "rover", "--bind", rover_host(HOST_LINK)),
		     manifest, flags);
}

static bool is_ready(const struct stack *stack)
{
	const json_t *view = api_call(&stack->admin, "GET", "/drones/rover", NULL).json;

	return json_get_bool(view, "online") && json_get_bool(view, "home_valid") &&
	       json_get_bool(json_object_get(view, "commands"), "patrol");
}

void rover_await(const struct stack *stack)
{
	WAIT_UNTIL_DOING(is_ready(stack), 60, usleep(POLL_US));
}

const char *rover_ctl(const struct stack *stack, int status, const char *const *argv)
{
	struct outcome outcome = process_run(stack->dir, argv);

	ck_assert_msg(outcome.status == status, "%s gave %d: %.500s", argv[2], outcome.status,
		      outcome.output);
	return outcome.output;
}

static json_t *entry(int id, enum rove_type type, int count)
{
	return json_pack("{si ss si}", "dataId", id, "dataType", rove_type_names[type], "dataCount",
			 count);
}

const char *rover_echo_manifest(const char *dir, uint16_t udp_port, uint16_t tcp_port)
{
	const char *path = test_text("%s/echo.json", dir);
	json_t *commands = json_pack("{so}", "Nothing", entry(1010, ROVE_UINT8, 0));
	json_t *telemetry = json_object();

	for (int i = 0; i <= ROVE_TYPES; i++) {
		enum rove_type type = i < ROVE_TYPES ? i : ROVE_DOUBLE;
		int count = i < ROVE_TYPES ? 4 : 1000;

		json_object_set_new(commands, test_text("In%d", i), entry(1000 + i, type, count));
		json_object_set_new(telemetry, test_text("Out%d", i), entry(1100 + i, type, count));
	}

	json_t *manifest = json_pack("{si si s{s{ss so so}}}", "ethernetUDPPort", udp_port,
				     "ethernetTCPPort", tcp_port, "RovecommManifest", "Echo", "Ip",
				     "127.0.0.1", "Commands", commands, "Telemetry", telemetry);

	ck_assert_int_eq(json_dump_file(manifest, path, 0), 0);
	json_decref(manifest);
	return path;
}

struct process *rover_start_echo(const char *dir, const char *variable, const char *reply_address)
{
	struct process *echo =
		process_spawn(dir, ARGS(test_need_env(variable), "11000", "127.0.0.1", "12000",
					reply_address, test_text("%d", ROVER_ECHO_REPLY_PORT)));

	echo->foreign = true;
	WAIT_UNTIL(process_printed(echo, "listening"), 60);
	return echo;
}

static int bound_socket(enum rover_host host, uint16_t port, int type)
{
	struct sockaddr_in address = rover_address(host, port);
	int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);

	ck_assert_int_ge(fd, 0);
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 20 },
		   sizeof(struct timeval));
	ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

int rover_socket(enum rover_host host, uint16_t port, int type)
{
	int fd = bound_socket(host, port, type);

	if (type == SOCK_STREAM)
		ck_assert_int_eq(listen(fd, SOMAXCONN), 0);
	return fd;
}

int rover_connect(enum rover_host from, uint16_t port)
{
	struct sockaddr_in link = rover_address(HOST_LINK, port);
	int fd = bound_socket(from, 0, SOCK_STREAM);

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	ck_assert_int_eq(connect(fd, (struct sockaddr *)&link, sizeof(link)), 0);
	return fd;
}

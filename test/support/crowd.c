#include "test/support/crowd.h"

#include "libcommon/base/table.h"
#include "libcommon/link/connector.h"
#include "test/support/network.h"
#include "test/support/scripted_vehicle.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { PERIOD_MS = 100, HEARTBEAT_MS = 1000 };

/* The child. A datagram is + to report or - to leave, and then the vehicle's name. */

struct member {
	struct scripted_vehicle vehicle;
	struct link_service *service;
	struct connector *connector;
	int64_t heartbeat_ms;
};

static struct link_host *host;
static struct transport *transport;
static struct table members;

static bool on_report(void *context, UNUSED const uint8_t *bytes, UNUSED size_t length)
{
	struct member *member = context;
	struct telemetry *telemetry = &member->vehicle.telemetry;

	/* Real values have all their digits, which cost time to write. */
	telemetry->position.point.lat += (drand48() - 0.5) * 1e-7;
	telemetry->position.point.lon += (drand48() - 0.5) * 1e-7;
	telemetry->attitude.roll = drand48();
	telemetry->attitude.pitch = drand48();
	telemetry->motion.speed = drand48() / 10;
	telemetry->battery.current = drand48();
	scripted_vehicle_report(&member->vehicle, clock_now_ms());
	return true;
}

static void on_restart(UNUSED void *context)
{
}

static int64_t step(void *vehicle, int64_t now_ms)
{
	struct member *member = CONTAINER_OF(vehicle, struct member, vehicle);

	scripted_vehicle_step(vehicle, now_ms);
	if (now_ms >= member->heartbeat_ms) {
		connector_send(member->connector, (const uint8_t *)"?", 1);
		member->heartbeat_ms = now_ms + HEARTBEAT_MS;
	}
	return connector_step(member->connector, now_ms);
}

static struct member *add_member(const char *name)
{
	struct member *member = NEW(struct member);
	const struct link_service_options options = {
		.name = name,
		.authority = "modes",
		.driver = scripted_vehicle_driver(&member->vehicle),
		.step = step,
	};
	const struct connector_options connecting = { .shared = transport,
						      .on_bytes = on_report,
						      .on_restart = on_restart,
						      .context = member };
	struct error error;

	member->service = link_service_open(host, &member->vehicle.link, &options, &error);
	member->connector =
		member->service ? connector_open(member->service, &connecting, &error) : NULL;
	if (!member->connector)
		log_fatal("%s", error.text);
	scripted_vehicle_park(&member->vehicle);
	table_put(&members, name, member);
	return member;
}

static void remove_member(void *context)
{
	struct member *member = context;

	if (!member)
		return;
	connector_close(member->connector);
	link_service_close(member->service);
	free(member);
}

static enum transport_verdict on_datagram(UNUSED void *context, const struct address *from,
					  const uint8_t *bytes, size_t length)
{
	char name[NAME_SIZE];

	TEXT_SET(name, "%.*s", (int)length - 1, bytes + 1);
	if (bytes[0] == '-') {
		remove_member(table_remove(&members, name));
		return TRANSPORT_VALID;
	}

	const struct member *member = table_get(&members, name) ?: add_member(name);

	return connector_receive(member->connector, from, bytes, length);
}

static void on_signal(UNUSED evutil_socket_t number, UNUSED short what, void *base)
{
	event_base_loopbreak(base);
}

static _Noreturn void run_host(const char *dir, int address_fd)
{
	struct event_base *base = timer_precise_loop();
	struct error error;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGPIPE, SIG_IGN);
	log_set_level(LOG_LEVEL_ERROR);
	event_add(evsignal_new(base, SIGTERM, on_signal, base), NULL);
	host = link_host_new(base, dir);
	transport = transport_open(
		base, &(struct transport_options){ .udp = ":0", .bind = "127.0.0.1:0" },
		&(struct transport_events){ on_datagram, on_restart, NULL }, &error);
	if (!transport)
		log_fatal("%s", error.text);
	dprintf(address_fd, "%s", strrchr(transport->description, ' ') + 1);
	event_base_dispatch(base);
	table_clear(&members, remove_member);
	transport_close(transport);
	link_host_free(host);
	_exit(0);
}

/* The test's side */

struct crowd {
	struct process process;
	struct address address;
	int sockets[CROWD_MAX];
	pthread_t thread;
	atomic_size_t count, most;
	atomic_bool stopping;
};

/* The reports are spread over the period, as those of separate vehicles are. */
static void *play_radios(void *context)
{
	struct crowd *crowd = context;

	for (int64_t due_ms = clock_now_ms(); !crowd->stopping; due_ms++) {
		if (due_ms > clock_now_ms())
			usleep(1000);
		for (size_t i = due_ms % PERIOD_MS; i < crowd->most; i += PERIOD_MS) {
			char text[16];

			TEXT_SET(text, "%cv%zu", i < crowd->count ? '+' : '-', i);
			sendto(crowd->sockets[i], text, strlen(text), 0, &crowd->address.any,
			       crowd->address.length);
		}
	}
	return NULL;
}

struct crowd *crowd_start(const char *dir)
{
	char address[ADDRESS_TEXT_SIZE] = "";
	int ends[2];

	ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);

	pid_t pid = fork();

	if (pid == 0)
		run_host(dir, ends[1]);
	close(ends[1]);
	ck_assert_int_gt(read(ends[0], address, sizeof(address) - 1), 0);
	close(ends[0]);

	struct crowd *crowd = NEW(struct crowd);

	crowd->process.pid = pid;
	crowd->address = network_address(address);
	for (size_t i = 0; i < CROWD_MAX; i++)
		crowd->sockets[i] = network_listen("127.0.0.1:0", SOCK_DGRAM);
	ck_assert_int_eq(pthread_create(&crowd->thread, NULL, play_radios, crowd), 0);
	return crowd;
}

void crowd_stop(struct crowd *crowd)
{
	int status;

	crowd->stopping = true;
	pthread_join(crowd->thread, NULL);
	kill(crowd->process.pid, SIGTERM);
	ck_assert_int_eq(waitpid(crowd->process.pid, &status, 0), crowd->process.pid);
	ck_assert_int_eq(status, 0);
	for (size_t i = 0; i < CROWD_MAX; i++)
		close(crowd->sockets[i]);
	free(crowd);
}

void crowd_set_count(struct crowd *crowd, size_t count)
{
	crowd->count = count;
	if (count > crowd->most)
		crowd->most = count;
}

const struct process *crowd_process(const struct crowd *crowd)
{
	return &crowd->process;
}

bool crowd_was_answered(const struct crowd *crowd, size_t vehicle)
{
	char byte;

	return recv(crowd->sockets[vehicle], &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 1;
}

/* A whole stack with one rover, named "rover". RoveComm's ports are fixed, so each test takes
 * loopback addresses of its own. */
#pragma once

#include "libcommon/rove/packet.h"
#include "test/support/stack.h"

#include <netinet/in.h>

/* The last byte of each one's address. */
enum rover_host { HOST_LINK = 1, HOST_CORE, HOST_NAV, HOST_PMS, HOST_AUTONOMY, HOST_STRANGER };

const char *rover_host(enum rover_host host);
struct sockaddr_in rover_address(enum rover_host host, uint16_t port);

/* Start rovesim or rovecommd with the four boards moved there, and every other board out of the
 * way. `flags` may be NULL. */
struct process *rover_start_sim(const char *dir, const char *manifest, const char *const *flags);
struct process *rover_start_link(const char *dir, const char *manifest, const char *const *flags);

/* Returns once the API shows it online and able to patrol. */
void rover_await(const struct stack *stack);

/* Runs `fleetctl rove ACTION rover ...`, requires that status, and returns its output. */
#define ROVE(stack, status, action, ...) \
	rover_ctl(stack, status, ARGS("fleetctl", "rove", action, "rover", ##__VA_ARGS__))
const char *rover_ctl(const struct stack *stack, int status, const char *const *argv);

/* A manifest with the board Echo, whose commands In0 to In8 (ids 1000 on) take four values of each
 * type, and whose telemetry Out0 to Out8 (1100 on) gives them. In9 and Out9 are 1000 doubles, and
 * Nothing has no values. */
const char *rover_echo_manifest(const char *dir, uint16_t udp_port, uint16_t tcp_port);

/* Starts a program of the user's, built on a real RoveComm library, that the variable names. It is
 * run as PROGRAM UDP_PORT TCP_ADDRESS TCP_PORT REPLY_ADDRESS REPLY_PORT, and prints "listening". It
 * answers each id from 1000 to 1008 with that id plus 100 and the same values, the last one plus 1:
 * by UDP to the sender, and by TCP to the reply address. Call network_isolate() first. */
enum { ROVER_ECHO_REPLY_PORT = 11500 };
struct process *rover_start_echo(const char *dir, const char *variable, const char *reply_address);

/* A blocking socket at that address; a stream listens. Port 0 is any. */
int rover_socket(enum rover_host host, uint16_t port, int type);

/* A blocking connection from that host to the link. */
int rover_connect(enum rover_host from, uint16_t port);

/* What a port's sockets (port.c) and its side on the bus (bridge.c) share. */
#pragma once

#include "broker/de/chunks.h"
#include "broker/de/port.h"
#include "broker/de/sender.h"

#include <pthread.h>

enum { PORT_TICK_MS = 500 };

struct port_socket {
	struct port *port;
	int fd; /* -1 if it is not in use */
	struct event *readable;
	struct sender *sender;
};

/* What may still go to the bus and the log before the next tick. */
struct port_budget {
	int64_t messages, bytes, notices, lists;
};

struct port {
	struct port_settings settings;
	char address[ADDRESS_TEXT_SIZE];
	pthread_t thread;
	struct event_base *base;
	int stop_fd;
	struct event *stop, *tick;

	struct port_socket udp, local;
	struct port_inbox *inbox;
	struct chunks chunks;
	struct hub hub;
	uint64_t logged_drops;
	int64_t logged_ms;

	struct bus *bus;
	struct event *publish;
	char up_topic[BUS_TOPIC_SIZE], special_topic[BUS_TOPIC_SIZE];
	struct port_budget budget;
	uint64_t bus_dropped;
};

/* Sends what the hub has delivered. The bytes that the hub was given may be freed afterwards. */
void port_flush(struct port *port);

void bridge_open(struct port *port, const char *dir);
void bridge_close(struct port *port);
void bridge_tick(struct port *port);

/* Publishes the list of modules soon, if it has changed. */
void bridge_publish_changes(struct port *port);

bool bridge_deliver(struct port *port, const struct hub_module *to, const void *bytes,
		    size_t length);

/* Two of the hub's actions. The context is the port. */
void bridge_to_uplink(void *context, bool cloud, const void *bytes, size_t length);
void bridge_notice(void *context, enum hub_severity severity, const char *text);

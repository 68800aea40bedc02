/* The bus spoken by hand on blocking sockets, for bad frames, stalled readers and benchmarks. */
#pragma once

#include "libcommon/bus/frame.h"

struct bus_wire {
	int commands, telemetry;
};

int bus_wire_dial(const char *dir);

/* Registers with the class "test". It sends no heartbeats. */
struct bus_wire bus_wire_join(const char *dir, const char *name);

/* Returns once the subscription is in force. */
void bus_wire_subscribe(struct bus_wire wire, const char *pattern);

void bus_wire_write(int fd, const void *bytes, size_t length);
void bus_wire_send(int fd, struct frame frame);

/* Waits for the next frame. For free(). */
struct frame *bus_wire_next(int fd);

/* The same, but it skips heartbeats and requires this type. */
struct frame *bus_wire_expect(int fd, enum frame_type type);

/* A real brokerd, and clients in the test's own loop that note down all that they are told. */
#pragma once

#include "libcommon/bus/client.h"
#include "test/support/process.h"

struct rig_client {
	struct bus *bus;
	char notes[8192];
	struct bus_call *held; /* the last call of the verb "hold" */
};

extern struct bus_rig {
	const char *dir;
	struct event_base *base;
	struct process *brokerd;
} bus_rig;

void bus_rig_start(const char *silence_s);
void bus_rig_finish(void);

/* A client answers "echo" and "command" with the payload, and keeps a call of "hold". */
struct rig_client *bus_rig_open(const char *name);
struct rig_client *bus_rig_join(const char *name);
void bus_rig_leave(struct rig_client *client);

/* For a struct rig_client as the context. */
bus_message_fn bus_rig_note_message;
bus_peer_fn bus_rig_note_peer;
bus_reply_fn bus_rig_note_reply;

struct bus_pending *bus_rig_ask(struct rig_client *client, const char *to, const char *verb,
				const char *text, int64_t timeout_ms);

/* Returns once the subscription is in force. */
void bus_rig_subscribe(struct rig_client *client, const char *pattern);

/* One of brokerd's counters for a client, or -1 if it is not listed. */
int64_t bus_rig_counter(struct rig_client *asker, const char *name, const char *key);

/* Waits for as many notes as these, requires them to be the same, and forgets them. */
void bus_rig_expect(struct rig_client *client, const char *notes);

#define RIG_UNTIL(condition) LOOP_UNTIL(bus_rig.base, condition, 20)

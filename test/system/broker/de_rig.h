/* A brokerd with module ports, and the test as a client of its bus. */
#pragma once

#include "libcommon/de/protocol.h"
#include "test/support/de_peer.h"
#include "test/support/process.h"

extern struct de_rig {
	const char *dir;
	const char *udp, *local; /* the addresses of the port of rover1 */
	struct event_base *base;
	struct process *brokerd;
	struct bus *bus;
} de_rig;

/* Returns once the port is on the bus. `flags` is ARGS(...), or NULL. */
void de_rig_start(const char *const *flags);
void de_rig_finish(void);

/* A port's answer to DE_VERB_MODULES, or NULL; good until the next call. */
json_t *de_rig_status(const char *vehicle);

/* Both are of rover1, and asked for afresh. */
int64_t de_rig_count(const char *key);
json_t *de_rig_module(const char *id);

/* Sends this ID from the peer's socket twice a second, until de_rig_finish(). */
void de_rig_keep_alive(const struct de_peer *peer, const char *id_message);

/* de_peer_join(), and then the same. */
struct de_peer *de_rig_join(const char *broker, const char *id, const char *types);

/* A binary message of that length, whose bytes differ from chunk to chunk. For free(). */
char *de_rig_long_message(uint32_t type, size_t length);

#define DE_UNTIL(condition) LOOP_UNTIL(de_rig.base, condition, 20)

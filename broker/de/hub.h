/* One vehicle's modules (registry.c) and who gets which message (routing.c). It is told the time
 * and calls for actions; the sockets and the bus are the port's. */
#pragma once

#include "libcommon/de/envelope.h"
#include "libcommon/de/protocol.h"
#include "libcommon/net/address.h"

enum {
	HUB_MAX_MODULES = 64,
	HUB_MAX_ID_BYTES = 16 << 10,
	HUB_MAX_TYPES = 512,
	HUB_MAX_CAMERAS = 32,
	HUB_SILENCE_MS = 5000,
	HUB_REPLACED_RUNS = 8,
};

enum hub_licence { HUB_NOT_VERIFIED, HUB_VERIFIED, HUB_REFUSED };
enum hub_severity { HUB_EMERGENCY = 0, HUB_ALERT = 1, HUB_NOTICE = 5 };

struct send_queue;

struct hub_module {
	char id[DE_TEXT_SIZE], key[DE_TEXT_SIZE];
	struct address address; /* none for a client of the bus */
	json_t *facts;		/* what its latest ID said, under our names */
	uint32_t *types;	/* sorted */
	size_t type_count;
	bool alive, p2p;
	enum hub_licence licence;
	int64_t heard_ms, restarts;

	/* The last runs of a program that another run has replaced under this id. One that is heard
	 * again has not ended, so two modules share the id. */
	struct hub_run {
		struct address address;
		double started;
		int64_t replaced_ms;
	} replaced[HUB_REPLACED_RUNS];
	size_t replaced_count;
	int64_t clash_until_ms; /* 0 while it has the id to itself */

	struct send_queue *queue; /* the port's */
};

struct hub_actions {
	/* If `given`, the bytes are the ones that the hub was given. Otherwise they last only for
	 * this call. */
	void (*deliver)(void *context, struct hub_module *to, const void *bytes, size_t length,
			bool given);
	/* `cloud` tells DE_TOPIC_UP from DE_TOPIC_SPECIAL. */
	void (*to_uplink)(void *context, bool cloud, const void *bytes, size_t length);
	void (*notice)(void *context, enum hub_severity severity, const char *text);
	/* What is queued for it is of no use any more; if `forgotten`, it is about to be freed. */
	void (*discard_queue)(void *context, struct hub_module *module, bool forgotten);
};

/* The broker's own ID. */
struct hub_identity {
	char module_id[DE_TEXT_SIZE], module_key[DE_TEXT_SIZE];
	char party_id[DE_TEXT_SIZE], group[DE_TEXT_SIZE];
	int64_t started_s;
};

/* Set the first three members and zero the rest. */
struct hub {
	const struct hub_actions *actions;
	void *context;
	struct hub_identity identity;

	struct hub_module *modules[HUB_MAX_MODULES]; /* sorted by id */
	size_t count;
	bool changed; /* for the port to clear, once it has published the list */

	json_t *uplink; /* as last heard */
	bool uplink_present, online;

	uint64_t received, malformed, over_limit;
	const char *problem; /* why the latest ID was refused */
};

void hub_clear(struct hub *hub);

/* A message from a module. `source` is NULL for one on the bus. */
void hub_take(struct hub *hub, const struct address *source, const struct de_envelope *envelope,
	      const void *bytes, size_t length, int64_t now_ms);

/* A message of DE_TOPIC_DOWN. */
void hub_take_down(struct hub *hub, const struct de_envelope *envelope, const void *bytes,
		   size_t length);

/* `id` is the body (ms) of an ID message. A module on the bus has no source, and lives until
 * hub_leave(). */
void hub_register(struct hub *hub, const struct address *source, const json_t *id, int64_t now_ms);
void hub_leave(struct hub *hub, const char *id);

/* A stock module sends no ID while it sends a long message, so chunks keep it alive. */
void hub_hear_chunk(struct hub *hub, const struct address *source, int64_t now_ms);

void hub_expire(struct hub *hub, int64_t now_ms);

/* The state of DE_TOPIC_UPLINK, which it takes over; NULL keeps the last. */
void hub_set_uplink(struct hub *hub, json_t *uplink, bool present);

/* {party_id, group, uplink, modules}, with the modules in the order of `modules`. */
json_t *hub_describe(const struct hub *hub) NEVER_NULL;

int hub_compare_types(const void *a, const void *b);

/* A centre and the sites north and south on a real nats-server, with the example's configuration:
 * TLS, a password for each and its permissions. North has a fleetd of its own and the scripted
 * vehicles n1, n2 and n3; south has only s1. */
#pragma once

#include "test/support/scripted_link.h"
#include "test/support/stack.h"
#include "test/system/sites/wan.h"

struct realm_machine {
	struct stack stack;
	struct wan *wan; /* to the NATS server */
	struct process *sitelinkd;
};

struct realm {
	const char *folder; /* the examples, the certificate and the passwords */
	struct process *nats;
	int nats_port;
	const char *rate_hz; /* for each sitelinkd from now on */
	struct realm_machine centre, north, south;
	struct scripted_link *n1, *n2, *n3, *s1;
	struct api *admin; /* the centre's */
};

extern struct realm realm;

/* Only fills realm.folder. */
void realm_prepare(void);

/* Runs nats-server in realm.folder with that configuration file, on loopback. */
struct process *realm_spawn_nats(const char *config, int *port);

/* Starts it with the example's, or again after it was killed. */
void realm_start_nats(void);

/* The centre's clocks are off by that much. It returns once the centre shows every vehicle. */
void realm_start(int64_t clock_offset_s);
void realm_stop(void);

struct process *realm_start_sitelinkd(const char *dir, const char *site, const char *user,
				      int port);

/* The centre's admin gets that path: a member of the answer, or whether the text has a part. */
json_t *realm_member(const char *path, const char *key);
bool realm_shows(const char *path, const char *part);

bool realm_is_ready(const char *vehicle);

/* An account at the centre. `sites` is JSON. */
struct api realm_add_operator(const char *name, const char *role, const char *sites);

/* Returns the id. */
const char *realm_start_job(const struct api *api, const char *vehicle, const char *body);

/* Waits until the centre's log has every entry of north's own, in order and once. */
void realm_await_same_history(void);

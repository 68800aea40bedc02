/* A test rig: a centre and the sites north and south on a real nats-server, with the example's
 * configuration: TLS, a password for each and its permissions. North has a fleetd of its own and
 * the scripted vehicles n1, n2 and n3; south has only s1. */
#pragma once

#include "test/support/scripted_link.h"
#include "test/support/stack.h"
#include "test/system/sites/wan.h"

struct sites_rig_machine {
	struct stack stack;
	struct wan *wan; /* to the NATS server */
	struct process *sitelinkd;
};

struct sites_rig {
	const char *folder; /* the examples, the certificate and the passwords */
	struct process *nats;
	int nats_port;
	const char *rate_hz; /* for each sitelinkd from now on */
	struct sites_rig_machine centre, north, south;
	struct scripted_link *n1, *n2, *n3, *s1;
	struct api *admin; /* the centre's */
};

extern struct sites_rig sites_rig;

/* Only fills sites_rig.folder. */
void sites_rig_prepare(void);

/* Runs nats-server in sites_rig.folder with that configuration file, on loopback. */
struct process *sites_rig_spawn_nats(const char *config, int *port);

/* Starts nats-server with the example configuration, also after it was killed. */
void sites_rig_start_nats(void);

/* The centre's clocks are off by that much. It returns once the centre shows every vehicle. */
void sites_rig_start(int64_t clock_offset_s);
void sites_rig_stop(void);

struct process *sites_rig_start_sitelinkd(const char *dir, const char *site, const char *user,
					  int port);

/* Both GET the path as the centre's admin. The first returns one member of the answer, and the
 * second says whether the answer contains `part`. */
json_t *sites_rig_member(const char *path, const char *key);
bool sites_rig_shows(const char *path, const char *part);

bool sites_rig_is_ready(const char *vehicle);

/* An account at the centre. `sites` is JSON. */
struct api sites_rig_add_operator(const char *name, const char *role, const char *sites);

/* Returns the id. */
const char *sites_rig_start_job(const struct api *api, const char *vehicle, const char *body);

/* Waits until the centre's log has every entry of north's own, in order and once. */
void sites_rig_await_same_history(void);

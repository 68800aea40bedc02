/* A DroneEngage cloud on loopback, and a ground station in it. The cloud is a small stand-in, or
 * the upstream authenticator and server in the folders that DE_AUTHENTICATOR and DE_SERVER name. */
#pragma once

#include "test/support/certificate.h"
#include "test/support/process.h"
#include "test/support/socket_reader.h"

#define CLOUD_ACCOUNT "unit@example.com"
#define CLOUD_CODE "example"

/* The stand-in refuses a licence to this one. */
#define CLOUD_UNKNOWN_SERIAL "unknown"

struct cloud {
	const char *authenticator; /* HOST:PORT */
	struct certificate certificate;
	struct stand_in *stand_in; /* NULL for the upstream one */
};

/* The upstream one needs a network of its own, so call this first of all. */
struct cloud cloud_start(bool upstream);
void cloud_stop(struct cloud *cloud);

/* Logs in as a ground station, which introduces itself to all and to whoever asks later. */
struct socket_reader *station_open(const struct cloud *cloud, const char *party);

/* `body` is JSON. A party of "" is the group. */
void station_send(struct socket_reader *station, const char *party, uint32_t type,
		  const char *body);

/* Passes over messages until one of this type has `part` in its compact text, and returns it. */
json_t *station_await(struct socket_reader *station, uint32_t type, const char *part);

/* The stand-in, on a thread of its own: it logs in, greets, answers pings, stamps and routes. */
struct stand_in *stand_in_start(const struct certificate *certificate, const char **address);
void stand_in_stall(struct stand_in *stand_in, bool stalled);
void stand_in_stop(struct stand_in *stand_in);

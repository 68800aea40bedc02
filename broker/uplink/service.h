/* The shell around a unit: the bus (service.c), the disk (disk.c), the authenticator and the server
 * (cloud.c), and the programs for power actions (power.c). Each action's context is the uplink. */
#pragma once

#include "broker/uplink/options.h"
#include "libcommon/daemon/saver.h"

#include <sys/queue.h>
#include <sys/types.h>

struct uplink_cloud {
	struct http_client *client;
	struct http_call *login, *licence;
	struct websocket *socket;
	bool leaving;	/* the unit no longer uses the socket */
	bool congested; /* at the last tick */
	uint64_t queued_bytes, taken_bytes, sent, dropped;
};

struct uplink_power {
	pid_t child;
	enum unit_power kind;
	char party[DE_TEXT_SIZE];
};

struct uplink {
	struct event_base *base;
	struct uplink_options *options;
	struct unit unit;
	struct uplink_cloud cloud;
	struct uplink_power power;

	struct saver *saver;
	struct bus *bus;
	struct event *tick;
	char down_topic[BUS_TOPIC_SIZE], arbiter[BUS_NAME_SIZE];
	LIST_HEAD(, pending_command) pending;
};

/* Makes and stores the unit's identity if it has none. Exits if that fails. */
struct uplink *uplink_open(const struct daemon *daemon, struct uplink_options *options) NEVER_NULL;
void uplink_close(struct uplink *uplink);

void uplink_log_in(void *context, const char *form);
void uplink_check_licence(void *context, const char *form);
void uplink_dial(void *context, const struct endpoint *server, const char *target);
void uplink_hang_up(void *context, bool gently);
void uplink_to_cloud(void *context, const void *bytes, size_t length, bool binary, bool bulk);
void uplink_cloud_tick(struct uplink *uplink);
void uplink_cloud_close(struct uplink *uplink);

bool uplink_store(void *context, const struct unit_change *change, struct error *error);
void uplink_make_identity(struct uplink_options *options);

bool uplink_power(void *context, enum unit_power kind, const char *party, struct error *error);
void uplink_power_tick(struct uplink *uplink);

/* A DroneEngage unit in virtual time, with all that it asks for written down. In the texts that
 * these functions take and give, ' stands for ". */
#pragma once

#include "broker/uplink/unit.h"
#include "test/support/test.h"

extern struct sandbox {
	struct unit unit;
	int64_t now_ms;
	bool pongs, disk_full, arbiter_away;

	/* Each is an array of texts, for sandbox_take(). */
	json_t *cloud, *modules, *calls, *disk, *activity;
	json_t *state;
	int commands, powers;
	struct command command;
	int64_t ping_t;

	/* What sandbox_settle() has yet to answer. */
	bool storing;
	struct unit_change change;
	json_t *entry;
} sandbox;

/* With an authenticator, as party "7", and not yet started: change its settings first. */
void sandbox_open(void);
void sandbox_start(void);
void sandbox_close(void);

/* Answers the login and greets the unit. The ground station "gcs" then introduces itself. */
void sandbox_go_online(void);

/* Opens, starts and goes online, with the settings as they come. */
void sandbox_open_online(void);

/* The disk and the arbiter answer. Passing time and the cloud's messages end with this. */
void sandbox_settle(void);

void sandbox_pass(int64_t ms);
json_t *sandbox_json(const char *text);
void sandbox_from_cloud(const char *text);
void sandbox_from_module(uint32_t type, const char *body);
void sandbox_list_modules(const char *list);

/* Addressed to the unit. */
void sandbox_ask(const char *sender, uint32_t permissions, uint32_t type, const char *body);

/* A vehicle of Muster's that holds 20 m over 47 N 8 E, as reported just now. */
struct vehicle_status sandbox_status(void);
struct telemetry sandbox_telemetry(void);
void sandbox_report(void);

/* Empties a list, and gives its entries as lines. */
const char *sandbox_take(json_t *list);

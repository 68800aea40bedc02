/* Private declarations of the files that implement unit.h, a vehicle in the DroneEngage cloud. */
#pragma once

#include "broker/uplink/unit.h"

#include <string.h>

/* The server's name as a sender. It checks no sender's name, so anyone can take this one. */
#define UNIT_SERVER_PARTY "_SYS_"

/* Bits of a message's permissions, the member `p` of its envelope. */
enum {
	MAY_BE_STATION = 0x1,
	MAY_PLAN = 0x100,
	MAY_COMMAND = 0x200,
	MAY_DO_ALL = 0xf00,
};

/* In a unit's ID message: bits of `AR` (arming), and the values that we send as `GM` (the source of
 * GPS) and `TP` (the telemetry protocol). */
enum { READY_TO_ARM = 1, ARMED = 2, GPS_OF_CONTROLLER = 2, STOCK_TELEMETRY = 4 };

/* A message from the cloud, or a plan's command, which has no sender and no permissions. */
struct unit_message {
	const struct de_envelope *envelope;
	json_t *body;
	const struct unit_party *party; /* NULL for a plan and for UNIT_SERVER_PARTY */
};

static inline bool unit_text_is(const char *text, const char *other)
{
	return strcmp(text, other) == 0;
}

/* outbound.c. Each takes over `body`. A party of "" is the group. */
void unit_send(struct unit *unit, const char *party, uint32_t type, json_t *body);
void unit_send_system(struct unit *unit, uint32_t type, json_t *body);
void unit_send_to_modules(struct unit *unit, enum de_routing routing, uint32_t type, json_t *body);
void unit_send_to_both(struct unit *unit, const char *party, uint32_t type, json_t *body);

/* Both report a refusal to the sender, the daemon's log and the activity log. Repeats and floods
 * are only counted. A party of "" means that the command came from the plan. */
void unit_refuse_party(struct unit *unit, const char *party, const char *what, const char *why);
void unit_refuse(struct unit *unit, const struct unit_message *message, const char *what,
		 const char *why);

/* activity.c */
void unit_activity_tick(struct unit *unit);
void unit_count_refusal(struct unit *unit);

/* line.c */
void unit_line_start(struct unit *unit);
void unit_line_tick(struct unit *unit);
void unit_line_take_system(struct unit *unit, const struct de_envelope *envelope);
void unit_line_switch(struct unit *unit, bool on, int64_t for_ms);
void unit_line_restart(struct unit *unit);
bool unit_line_is_behind(const struct unit *unit);
void unit_publish(struct unit *unit);

/* licences.c */
void unit_licences_renew(struct unit *unit);
void unit_licences_check(struct unit *unit);

/* identity.c */
void unit_send_id(struct unit *unit, const char *party);
void unit_send_id_if_changed(struct unit *unit);
void unit_ask_for_id(struct unit *unit, const char *party);
void unit_send_cameras(struct unit *unit, const char *party);
void unit_send_location(struct unit *unit);

/* vehicle.c */
json_t *unit_vehicle_id(const struct unit *unit) NEVER_NULL;
void unit_vehicle_tick(struct unit *unit, bool new_second);
void unit_send_home(struct unit *unit, const char *party);

/* inbound.c */
void unit_act(struct unit *unit, const struct unit_message *message);

/* changes.c. A NULL plan erases the one that there is. */
void unit_replace_plan(struct unit *unit, const struct unit_message *message, json_t *plan);
void unit_rename(struct unit *unit, const struct unit_message *message);

/* guard.c. Both give the reason for a refusal. */
bool unit_sender_may(const struct unit_message *message, uint32_t bits, struct error *error);
bool unit_station_may(const struct unit *unit, const struct unit_message *message, uint32_t bits,
		      bool for_safety, struct error *error);

/* orders.c */
void unit_take_order(struct unit *unit, const struct unit_message *message);

/* plan.c */
bool unit_plan_check(const json_t *plan, struct error *error);
void unit_plan_fire(struct unit *unit, const char *event);
void unit_plan_reach(struct unit *unit, const char *item);

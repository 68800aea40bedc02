/* One vehicle as a DroneEngage unit. It is given bytes and the time and calls for actions; the
 * bus, the network and the disk are the service's. */
#pragma once

#include "libcommon/de/envelope.h"
#include "libcommon/de/protocol.h"
#include "libcommon/net/address.h"
#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"

enum {
	UNIT_TICK_MS = 250,
	UNIT_MAX_PARTIES = 256,
	UNIT_MAX_PLAN_BYTES = 1 << 20,
	UNIT_NAME_SIZE = 256,
};

/* The same numbers as MAVLink's severities. */
enum unit_severity { UNIT_ERROR = 3, UNIT_WARNING = 4, UNIT_INFO = 6 };

enum unit_power { UNIT_POWER_OFF, UNIT_REBOOT, UNIT_POWER_KINDS };
extern const char *const unit_power_names[];

/* The texts and objects must outlive the unit. */
struct unit_settings {
	const char *vehicle, *group;
	struct endpoint authenticator, local_server; /* an empty host for none */
	const char *account, *access_code;
	int64_t ping_ms, silence_ms, login_gap_ms;
	double spread; /* 0 to 1, so that units behind one address do not retry in step */

	const char *operator_name;		      /* NULL while commands are off */
	const char *power_programs[UNIT_POWER_KINDS]; /* NULL for one that is refused */

	bool control_unit;
	const json_t *location, *base_location; /* as in de_comm's file, or NULL */
};

struct unit_identity {
	char party_id[DE_TEXT_SIZE], name[UNIT_NAME_SIZE], description[UNIT_NAME_SIZE];
};

/* What a party has asked to have stored: a new identity, or else a plan, which NULL erases. */
struct unit_change {
	char party[DE_TEXT_SIZE];
	bool renames;
	struct unit_identity identity;
	json_t *plan;
};

/* No action may call back into the unit before it returns. What they are given is borrowed. */
struct unit_actions {
	/* Forms for the authenticator, to be answered with unit_take_login() and _licence(). */
	void (*log_in)(void *context, const char *form);
	void (*check_licence)(void *context, const char *form);

	/* If that fails, or the line ends later, unit_lose_line() is called. */
	void (*dial)(void *context, const struct endpoint *server, const char *target);
	/* Ends the line and both kinds of call, with no answer. `gently` sends what is queued. */
	void (*hang_up)(void *context, bool gently);

	/* A slow line drops `bulk` first. */
	void (*to_cloud)(void *context, const void *bytes, size_t length, bool binary, bool bulk);
	void (*to_modules)(void *context, const void *bytes, size_t length);
	void (*publish)(void *context, json_t *uplink_state);

	/* To be answered with unit_take_verdict(), and with unit_notice(). */
	void (*command)(void *context, const struct command *command, const char *party);
	bool (*power)(void *context, enum unit_power kind, const char *party, struct error *error);

	/* If true, to be answered with unit_take_stored(), in the order asked. */
	bool (*store)(void *context, const struct unit_change *change, struct error *error);

	/* An entry for the activity log, to be answered with unit_take_receipt(). */
	void (*record)(void *context, json_t *entry);
};

enum unit_phase { UNIT_WAITING, UNIT_LOGGING_IN, UNIT_DIALLING, UNIT_ONLINE };

struct unit_line {
	enum unit_phase phase;
	enum de_uplink_state state;
	bool off;
	int64_t switch_ms; /* when `off` changes by itself; 0 for never */
	int64_t tried_ms, retry_ms, heard_ms, ping_ms;
	int64_t current_ms; /* all that the server sent before this moment has arrived */
	uint64_t failures;  /* in a row */
	int64_t failed_logins, connections;
	char session[DE_TEXT_SIZE];
	struct error problem; /* the last that was logged */
};

struct unit_licences {
	json_t *verdicts;
	json_t *asked;	    /* the verdict that is awaited, or NULL */
	json_t *to_recheck; /* refusals from before this login */
	int64_t retry_ms;
};

/* Muster's own vehicle, if a link has published one of this name. */
struct unit_vehicle {
	bool known, linked, online, had_fix;
	struct vehicle_status status;
	struct telemetry telemetry;
	int64_t position_ms, attitude_ms, battery_ms; /* the reports that were last sent */
	struct geo_point home;
};

struct unit_party {
	char id[DE_TEXT_SIZE];
	bool introduced, ground_station;
	int64_t heard_ms, asked_ms;
};

struct unit_activity {
	json_t *waiting;
	bool sent; /* the first of those */
	int64_t retry_ms, window_ms;
	struct unit_share {
		int64_t listed, unlisted;
	} shares[2]; /* of refusals, and of actions */
};

/* Set the first four members, zero the rest, and call unit_start(). */
struct unit {
	const struct unit_actions *actions;
	void *context;
	struct unit_settings settings;
	struct unit_identity identity;

	int64_t now_ms;
	char next_party_id[DE_TEXT_SIZE]; /* as stored; in force from the next start */
	bool renaming;
	struct unit_activity activity;
	struct unit_line line;
	struct unit_licences licences;
	struct unit_vehicle vehicle;
	struct unit_party parties[UNIT_MAX_PARTIES];

	json_t *modules;  /* the port's list */
	json_t *flight;	  /* the latest unit ID of a flight module */
	json_t *location; /* the latest that a module gave */
	json_t *shown_id; /* what the group was last told, less the time */
	int64_t id_ms, second_ms;

	json_t *plan;
	char mission_item[DE_TEXT_SIZE];

	char last_refusal[DE_TEXT_SIZE + sizeof(struct error)];
	int64_t refusal_ms;
	int refusals_told; /* in this second */
	uint64_t received, malformed, refused;
};

void unit_start(struct unit *unit, int64_t now_ms);
void unit_clear(struct unit *unit);
void unit_tick(struct unit *unit, int64_t now_ms);

/* A stored plan, which it takes over. */
bool unit_load_plan(struct unit *unit, json_t *plan, struct error *error);

/* From the cloud. A `reply` is NULL if there was none, and `problem` then says why. */
void unit_take_login(struct unit *unit, const json_t *reply, const char *problem, int64_t now_ms);
void unit_take_licence(struct unit *unit, const json_t *reply, int64_t now_ms);
void unit_take_cloud(struct unit *unit, const void *bytes, size_t length, int64_t now_ms);
void unit_lose_line(struct unit *unit, const char *problem, int64_t now_ms);

/* The server is taking a long message, which a ping must wait behind. */
void unit_note_progress(struct unit *unit, int64_t now_ms);

/* From the module port. */
void unit_take_up(struct unit *unit, const void *bytes, size_t length);
void unit_take_special(struct unit *unit, const void *bytes, size_t length, int64_t now_ms);
void unit_take_modules(struct unit *unit, json_t *modules, int64_t now_ms);

/* From the link; `linked` is false once that is gone. A NULL status forgets the vehicle. */
void unit_take_status(struct unit *unit, const struct vehicle_status *status, bool linked,
		      int64_t now_ms);
void unit_take_telemetry(struct unit *unit, const struct telemetry *telemetry);

/* jobd's reply to a command. */
void unit_take_verdict(struct unit *unit, enum command_kind kind, const char *party,
		       const struct bus_reply *reply);

/* `error` is NULL if the change is on the disk. Only then does it take effect. */
void unit_take_stored(struct unit *unit, const struct unit_change *change,
		      const struct error *error);

/* An entry that was not recorded is offered again. */
void unit_take_receipt(struct unit *unit, bool recorded);

/* For the activity log: what became of a party's request. */
void unit_record(struct unit *unit, const char *party, bool ok, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* To that party, or with "" to the group. */
void unit_notice(struct unit *unit, const char *party, int severity, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* Decimal, as de_comm's are, but random: two units may start in the same second. */
void unit_make_id(char out[DE_TEXT_SIZE]);

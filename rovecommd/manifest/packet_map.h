/* Maps each kind of packet that the driver uses to its entry in a team's manifest, found by name,
 * since ids change from year to year. */
#pragma once

#include "rovecommd/manifest/manifest.h"

enum packet_kind {
	PACKET_NONE,

	PACKET_DRIVE,
	PACKET_DRIVE_WHEELS,
	PACKET_WATCHDOG_MODE,
	PACKET_WATCHDOG_OVERRIDE,
	PACKET_LED_COLOR,
	PACKET_LED_TEXT,
	PACKET_LED_STATE,
	PACKET_BRIGHTNESS,
	PACKET_WHEEL_SPEEDS,
	PACKET_TILT,

	PACKET_POSITION,
	PACKET_ACCURACY,
	PACKET_COMPASS,
	PACKET_SATELLITES,

	PACKET_ESTOP,
	PACKET_SUICIDE,
	PACKET_REBOOT,
	PACKET_ENABLE_BUS,
	PACKET_DISABLE_BUS,
	PACKET_SET_BUS,
	PACKET_BUS_STATUS,
	PACKET_POWER,
	PACKET_PACK_CURRENT,
	PACKET_PACK_VOLTAGE,
	PACKET_CELL_LOW,
	PACKET_CELL_CRITICAL,

	PACKET_START,
	PACKET_DISABLE,
	PACKET_POSITION_LEG,
	PACKET_MARKER_LEG,
	PACKET_OBJECT_LEG,
	PACKET_CLEAR,
	PACKET_MAX_SPEED,
	PACKET_LOG_LEVELS,
	PACKET_STATE,
	PACKET_STATE_DISPLAY,
	PACKET_REACHED_GOAL,
};
enum { PACKET_KINDS = PACKET_REACHED_GOAL + 1 };

enum {
	BUS_MOTORS = 1,
	BUS_SWITCHABLE = 7, /* motors, core and aux; the other bits are radios and the network */
	DISPLAY_AUTONOMY = 1,
	DISPLAY_REACHED = 2,
	CELL_COUNT = 6, /* the last values of PACKET_POWER are their voltages */
	FIX_IN_POSITION = 6,
	FIX_IN_ACCURACY = 3,
};

struct packet_map {
	const struct manifest *manifest;
	const struct entry *entry[PACKET_KINDS]; /* NULL for what this manifest lacks */
};

void packet_map_init(struct packet_map *packet_map, const struct manifest *manifest);
const char *packet_kind_name(enum packet_kind packet_kind);
enum packet_kind packet_map_identify(const struct packet_map *packet_map,
				     const struct entry *entry);

/* False, naming the first that the manifest lacks. The list ends with PACKET_NONE. */
bool packet_map_need(const struct packet_map *packet_map, const enum packet_kind *list,
		     struct error *error);
#define PACKET_MAP_NEED(packet_map, error, ...) \
	packet_map_need(packet_map, (const enum packet_kind[]){ __VA_ARGS__, PACKET_NONE }, error)

/* Autonomy's states. The number is NAN, and the label NULL, if the manifest has no such state. */
double packet_map_state_number(const struct packet_map *packet_map, const char *label);
const char *packet_map_state_label(const struct packet_map *packet_map, double number);

/* A callback that transmits a packet. */
typedef void packet_sink(void *context, const struct entry *entry,
			 const struct rove_packet *packet);

struct packet_sender {
	const struct packet_map *packet_map;
	packet_sink *sink;
	void *context;
};

/* Sends as many values as the manifest says, since boards index blindly: zeros are added, and what
 * is too much is left out. A packet that the manifest lacks is not sent. */
void send_packet(const struct packet_sender *sender, enum packet_kind packet_kind,
		 const double *values, size_t count);
#define SEND_PACKET(sender, packet_kind, ...)                             \
	send_packet(sender, packet_kind, (const double[]){ __VA_ARGS__ }, \
		    sizeof((const double[]){ __VA_ARGS__ }) / sizeof(double))

/* The packets and states that make a rover a vehicle, found by name in one manifest. */
#pragma once

#include "rovecommd/manifest/manifest.h"

enum part {
	PART_NONE,

	PART_DRIVE,
	PART_DRIVE_WHEELS,
	PART_WATCHDOG_MODE,
	PART_WATCHDOG_OVERRIDE,
	PART_LED_COLOR,
	PART_LED_TEXT,
	PART_LED_STATE,
	PART_BRIGHTNESS,
	PART_WHEEL_SPEEDS,
	PART_TILT,

	PART_POSITION,
	PART_ACCURACY,
	PART_COMPASS,
	PART_SATELLITES,

	PART_ESTOP,
	PART_SUICIDE,
	PART_REBOOT,
	PART_ENABLE_BUS,
	PART_DISABLE_BUS,
	PART_SET_BUS,
	PART_BUS_STATUS,
	PART_POWER,
	PART_PACK_CURRENT,
	PART_PACK_VOLTAGE,
	PART_CELL_LOW,
	PART_CELL_CRITICAL,

	PART_START,
	PART_DISABLE,
	PART_POSITION_LEG,
	PART_MARKER_LEG,
	PART_OBJECT_LEG,
	PART_CLEAR,
	PART_MAX_SPEED,
	PART_LOG_LEVELS,
	PART_STATE,
	PART_STATE_DISPLAY,
	PART_REACHED_GOAL,
};
enum { PARTS = PART_REACHED_GOAL + 1 };

enum {
	BUS_MOTORS = 1,
	BUS_SWITCHABLE = 7, /* motors, core and aux; the other bits are radios and the network */
	DISPLAY_AUTONOMY = 1,
	DISPLAY_REACHED = 2,
	CELL_COUNT = 6, /* their voltages end PART_POWER */
	FIX_IN_POSITION = 6,
	FIX_IN_ACCURACY = 3,
};

struct parts {
	const struct manifest *manifest;
	const struct entry *entry[PARTS]; /* NULL for what this manifest lacks */
};

void parts_find(struct parts *parts, const struct manifest *manifest);
const char *parts_name(enum part part);
enum part parts_identify(const struct parts *parts, const struct entry *entry);

/* False, naming the first that the manifest lacks. The list ends with PART_NONE. */
bool parts_need(const struct parts *parts, const enum part *list, struct error *error);
#define PARTS_NEED(parts, error, ...) \
	parts_need(parts, (const enum part[]){ __VA_ARGS__, PART_NONE }, error)

/* Autonomy's states. The number is NAN, and the label NULL, if the manifest has no such state. */
double parts_state_number(const struct parts *parts, const char *label);
const char *parts_state_label(const struct parts *parts, double number);

/* Takes a packet on its way out. */
typedef void parts_sink(void *context, const struct entry *entry, const struct rove_packet *packet);

struct outlet {
	const struct parts *parts;
	parts_sink *sink;
	void *context;
};

/* Sends as many values as the manifest says, since boards index blindly: zeros are added, and what
 * is too much is left out. A part that the manifest lacks is not sent. */
void outlet_send(const struct outlet *outlet, enum part part, const double *values, size_t count);
#define OUTLET_SEND(outlet, part, ...)                             \
	outlet_send(outlet, part, (const double[]){ __VA_ARGS__ }, \
		    sizeof((const double[]){ __VA_ARGS__ }) / sizeof(double))

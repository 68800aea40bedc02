/* Finds the packets that the driver needs in a manifest, and sends them. */
#include "rovecommd/manifest/parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STATE_ENUM "AUTONOMYSTATE"

static const struct {
	const char *name;
	size_t least;	    /* values; an entry with fewer cannot mean what we take it for */
	const char *former; /* its name in older manifests */
} known[PARTS] = {
	[PART_NONE] = { "", 0, NULL },
	[PART_DRIVE] = { "Core.DriveLeftRight", 2, "Drive.DriveLeftRight" },
	[PART_DRIVE_WHEELS] = { "Core.DriveIndividual", 1, "Drive.DriveIndividual" },
	[PART_WATCHDOG_MODE] = { "Core.SetWatchdogMode", 1, NULL },
	[PART_WATCHDOG_OVERRIDE] = { "Core.WatchdogOverride", 1, "Drive.WatchdogOverride" },
	[PART_LED_COLOR] = { "Core.LEDRGB", 3, NULL },
	[PART_LED_TEXT] = { "Core.LEDText", 1, NULL },
	[PART_LED_STATE] = { "Core.StateDisplay", 1, NULL },
	[PART_BRIGHTNESS] = { "Core.Brightness", 1, NULL },
	[PART_WHEEL_SPEEDS] = { "Core.MotorSpeeds", 1, "Core.DriveSpeeds" },
	[PART_TILT] = { "Core.IMUData", 2, NULL },
	[PART_POSITION] = { "Nav.GPSLatLonAlt", 2, "Nav.GPSLatLon" },
	[PART_ACCURACY] = { "Nav.AccuracyData", FIX_IN_ACCURACY + 1, NULL },
	[PART_COMPASS] = { "Nav.CompassData", 1, NULL },
	[PART_SATELLITES] = { "Nav.SatelliteCountData", 1, NULL },
	[PART_ESTOP] = { "PMS.EStop", 0, NULL },
	[PART_SUICIDE] = { "PMS.Suicide", 0, NULL },
	[PART_REBOOT] = { "PMS.Reboot", 0, NULL },
	[PART_ENABLE_BUS] = { "PMS.EnableBus", 1, NULL },
	[PART_DISABLE_BUS] = { "PMS.DisableBus", 1, NULL },
	[PART_SET_BUS] = { "PMS.SetBus", 1, NULL },
	[PART_BUS_STATUS] = { "PMS.BusStatus", 1, NULL },
	[PART_POWER] = { "PMS.CurrentAndVoltage", CELL_COUNT + 1, NULL },
	[PART_PACK_CURRENT] = { "PMS.PackCurrent", 1, NULL },
	[PART_PACK_VOLTAGE] = { "PMS.PackVoltage", 1, NULL },
	[PART_CELL_LOW] = { "PMS.CellUndervoltage", 0, NULL },
	[PART_CELL_CRITICAL] = { "PMS.CellCritical", 0, NULL },
	[PART_START] = { "Autonomy.StartAutonomy", 0, NULL },
	[PART_DISABLE] = { "Autonomy.DisableAutonomy", 0, NULL },
	[PART_POSITION_LEG] = { "Autonomy.AddPositionLeg", 2, NULL },
	[PART_MARKER_LEG] = { "Autonomy.AddMarkerLeg", 2, NULL },
	[PART_OBJECT_LEG] = { "Autonomy.AddObjectLeg", 2, NULL },
	[PART_CLEAR] = { "Autonomy.ClearWaypoints", 0, NULL },
	[PART_MAX_SPEED] = { "Autonomy.SetMaxSpeed", 1, NULL },
	[PART_LOG_LEVELS] = { "Autonomy.SetLoggingLevels", 3, NULL },
	[PART_STATE] = { "Autonomy.CurrentState", 1, NULL },
	[PART_STATE_DISPLAY] = { "Autonomy.StateDisplay", 1, NULL },
	[PART_REACHED_GOAL] = { "Autonomy.ReachedGoal", 0, NULL },
};

/* Whether its type can carry what we send in it. Whole numbers would put a leg kilometres off. */
static bool has_fitting_type(enum part part, const struct entry *entry)
{
	switch (part) {
	case PART_POSITION:
	case PART_POSITION_LEG:
	case PART_MARKER_LEG:
	case PART_OBJECT_LEG:
		return entry->type == ROVE_DOUBLE;
	case PART_DRIVE:
	case PART_MAX_SPEED:
		return entry->type == ROVE_DOUBLE || entry->type == ROVE_FLOAT;
	default:
		return true;
	}
}

void parts_find(struct parts *parts, const struct manifest *manifest)
{
	*parts = (struct parts){ .manifest = manifest };
	for (int part = PART_NONE + 1; part < PARTS; part++) {
		const struct entry *entry = manifest_entry(manifest, known[part].name);

		if (!entry && known[part].former)
			entry = manifest_entry(manifest, known[part].former);
		if (entry && entry->count >= known[part].least && has_fitting_type(part, entry))
			parts->entry[part] = entry;
	}
	/* A state is of no use without knowing which one is Idle. */
	if (isnan(parts_state_number(parts, "Idle")))
		parts->entry[PART_STATE] = NULL;
}

const char *parts_name(enum part part)
{
	return known[part].name;
}

enum part parts_identify(const struct parts *parts, const struct entry *entry)
{
	for (int part = PART_NONE + 1; entry && part < PARTS; part++)
		if (parts->entry[part] == entry)
			return part;
	return PART_NONE;
}

bool parts_need(const struct parts *parts, const enum part *list, struct error *error)
{
	for (; *list; list++)
		if (!parts->entry[*list])
			return FAIL(error, "the manifest has no usable %s", known[*list].name);
	return true;
}

double parts_state_number(const struct parts *parts, const char *label)
{
	const struct entry *state = parts->entry[PART_STATE];
	char full_label[2 * MANIFEST_NAME_SIZE];
	struct error error;
	double number;

	TEXT_SET(full_label, STATE_ENUM ".%s", label);
	return state && entry_label_value(state, full_label, &number, &error) ? number : NAN;
}

const char *parts_state_label(const struct parts *parts, double number)
{
	const struct entry *state = parts->entry[PART_STATE];

	return state ? board_label(state->board, STATE_ENUM, number) : NULL;
}

void outlet_send(const struct outlet *outlet, enum part part, const double *values, size_t count)
{
	const struct entry *entry = outlet->parts->entry[part];

	if (!entry)
		return;

	double *padded = xcalloc(entry->count + 1U, sizeof(*padded));
	uint8_t bytes[ROVE_MAX_PACKET];

	for (size_t i = 0; i < count && i < entry->count; i++)
		padded[i] = values[i];

	struct rove_packet packet = rove_packet_write(bytes, sizeof(bytes), entry->id, entry->type,
						      padded, entry->count);

	free(padded);
	outlet->sink(outlet->context, entry, &packet);
}

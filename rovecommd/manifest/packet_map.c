/* Finds the packets that the driver needs in a manifest, and sends them. */
#include "rovecommd/manifest/packet_map.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STATE_ENUM "AUTONOMYSTATE"

static const struct {
	const char *name;
	size_t least;	    /* the fewest values that a usable entry has */
	const char *former; /* its name in older manifests */
} specs[PACKET_KINDS] = {
	[PACKET_NONE] = { "", 0, NULL },
	[PACKET_DRIVE] = { "Core.DriveLeftRight", 2, "Drive.DriveLeftRight" },
	[PACKET_DRIVE_WHEELS] = { "Core.DriveIndividual", 1, "Drive.DriveIndividual" },
	[PACKET_WATCHDOG_MODE] = { "Core.SetWatchdogMode", 1, NULL },
	[PACKET_WATCHDOG_OVERRIDE] = { "Core.WatchdogOverride", 1, "Drive.WatchdogOverride" },
	[PACKET_LED_COLOR] = { "Core.LEDRGB", 3, NULL },
	[PACKET_LED_TEXT] = { "Core.LEDText", 1, NULL },
	[PACKET_LED_STATE] = { "Core.StateDisplay", 1, NULL },
	[PACKET_BRIGHTNESS] = { "Core.Brightness", 1, NULL },
	[PACKET_WHEEL_SPEEDS] = { "Core.MotorSpeeds", 1, "Core.DriveSpeeds" },
	[PACKET_TILT] = { "Core.IMUData", 2, NULL },
	[PACKET_POSITION] = { "Nav.GPSLatLonAlt", 2, "Nav.GPSLatLon" },
	[PACKET_ACCURACY] = { "Nav.AccuracyData", FIX_IN_ACCURACY + 1, NULL },
	[PACKET_COMPASS] = { "Nav.CompassData", 1, NULL },
	[PACKET_SATELLITES] = { "Nav.SatelliteCountData", 1, NULL },
	[PACKET_ESTOP] = { "PMS.EStop", 0, NULL },
	[PACKET_SUICIDE] = { "PMS.Suicide", 0, NULL },
	[PACKET_REBOOT] = { "PMS.Reboot", 0, NULL },
	[PACKET_ENABLE_BUS] = { "PMS.EnableBus", 1, NULL },
	[PACKET_DISABLE_BUS] = { "PMS.DisableBus", 1, NULL },
	[PACKET_SET_BUS] = { "PMS.SetBus", 1, NULL },
	[PACKET_BUS_STATUS] = { "PMS.BusStatus", 1, NULL },
	[PACKET_POWER] = { "PMS.CurrentAndVoltage", CELL_COUNT + 1, NULL },
	[PACKET_PACK_CURRENT] = { "PMS.PackCurrent", 1, NULL },
	[PACKET_PACK_VOLTAGE] = { "PMS.PackVoltage", 1, NULL },
	[PACKET_CELL_LOW] = { "PMS.CellUndervoltage", 0, NULL },
	[PACKET_CELL_CRITICAL] = { "PMS.CellCritical", 0, NULL },
	[PACKET_START] = { "Autonomy.StartAutonomy", 0, NULL },
	[PACKET_DISABLE] = { "Autonomy.DisableAutonomy", 0, NULL },
	[PACKET_POSITION_LEG] = { "Autonomy.AddPositionLeg", 2, NULL },
	[PACKET_MARKER_LEG] = { "Autonomy.AddMarkerLeg", 2, NULL },
	[PACKET_OBJECT_LEG] = { "Autonomy.AddObjectLeg", 2, NULL },
	[PACKET_CLEAR] = { "Autonomy.ClearWaypoints", 0, NULL },
	[PACKET_MAX_SPEED] = { "Autonomy.SetMaxSpeed", 1, NULL },
	[PACKET_LOG_LEVELS] = { "Autonomy.SetLoggingLevels", 3, NULL },
	[PACKET_STATE] = { "Autonomy.CurrentState", 1, NULL },
	[PACKET_STATE_DISPLAY] = { "Autonomy.StateDisplay", 1, NULL },
	[PACKET_REACHED_GOAL] = { "Autonomy.ReachedGoal", 0, NULL },
};

/* Whether its type can carry what we send in it. Whole numbers would put a leg kilometres off. */
static bool has_fitting_type(enum packet_kind packet_kind, const struct entry *entry)
{
	switch (packet_kind) {
	case PACKET_POSITION:
	case PACKET_POSITION_LEG:
	case PACKET_MARKER_LEG:
	case PACKET_OBJECT_LEG:
		return entry->type == ROVE_DOUBLE;
	case PACKET_DRIVE:
	case PACKET_MAX_SPEED:
		return entry->type == ROVE_DOUBLE || entry->type == ROVE_FLOAT;
	default:
		return true;
	}
}

void packet_map_init(struct packet_map *packet_map, const struct manifest *manifest)
{
	*packet_map = (struct packet_map){ .manifest = manifest };
	for (int packet_kind = PACKET_NONE + 1; packet_kind < PACKET_KINDS; packet_kind++) {
		const struct entry *entry = manifest_entry(manifest, specs[packet_kind].name);

		if (!entry && specs[packet_kind].former)
			entry = manifest_entry(manifest, specs[packet_kind].former);
		if (entry && entry->count >= specs[packet_kind].least &&
		    has_fitting_type(packet_kind, entry))
			packet_map->entry[packet_kind] = entry;
	}
	/* A state is of no use without knowing which one is Idle. */
	if (isnan(packet_map_state_number(packet_map, "Idle")))
		packet_map->entry[PACKET_STATE] = NULL;
}

const char *packet_kind_name(enum packet_kind packet_kind)
{
	return specs[packet_kind].name;
}

enum packet_kind packet_map_identify(const struct packet_map *packet_map, const struct entry *entry)
{
	for (int packet_kind = PACKET_NONE + 1; entry && packet_kind < PACKET_KINDS; packet_kind++)
		if (packet_map->entry[packet_kind] == entry)
			return packet_kind;
	return PACKET_NONE;
}

bool packet_map_need(const struct packet_map *packet_map, const enum packet_kind *list,
		     struct error *error)
{
	for (; *list; list++)
		if (!packet_map->entry[*list])
			return FAIL(error, "the manifest has no usable %s", specs[*list].name);
	return true;
}

double packet_map_state_number(const struct packet_map *packet_map, const char *label)
{
	const struct entry *state = packet_map->entry[PACKET_STATE];
	char full_label[2 * MANIFEST_NAME_SIZE];
	struct error error;
	double number;

	TEXT_SET(full_label, STATE_ENUM ".%s", label);
	return state && entry_label_value(state, full_label, &number, &error) ? number : NAN;
}

const char *packet_map_state_label(const struct packet_map *packet_map, double number)
{
	const struct entry *state = packet_map->entry[PACKET_STATE];

	return state ? board_label(state->board, STATE_ENUM, number) : NULL;
}

void send_packet(const struct packet_sender *sender, enum packet_kind packet_kind,
		 const double *values, size_t count)
{
	const struct entry *entry = sender->packet_map->entry[packet_kind];

	if (!entry)
		return;

	double *padded = xcalloc(entry->count + 1U, sizeof(*padded));
	uint8_t bytes[ROVE_MAX_PACKET];

	for (size_t i = 0; i < count && i < entry->count; i++)
		padded[i] = values[i];

	struct rove_packet packet = rove_packet_write(bytes, sizeof(bytes), entry->id, entry->type,
						      padded, entry->count);

	free(padded);
	sender->sink(sender->context, entry, &packet);
}

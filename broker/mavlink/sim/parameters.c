/* The parameters that a ground station looks at, with the defaults of each firmware's simulator. */
#include "broker/mavlink/sim/parts.h"

#include <math.h>
#include <string.h>

enum {
	I8 = MAV_PARAM_TYPE_INT8,
	I16 = MAV_PARAM_TYPE_INT16,
	I32 = MAV_PARAM_TYPE_INT32,
	REAL = MAV_PARAM_TYPE_REAL32,
};
enum { NAME_LENGTH = 16, LIST_INTERVAL_MS = 10, DOES_NOT_EXIST = 1, WRONG_TYPE = 7 };

static const struct row {
	const char *name;
	unsigned firmwares;
	uint8_t type;
	double value;
	enum mavsim_setting setting;
	bool in_centimetres;
} rows[] = {
#define ROW(name_, firmwares_, type_, ...)                     \
	{                                                      \
		name_, firmwares_, type_, .value = __VA_ARGS__ \
	}
	ROW("SYSID_THISMAV", ON_ARDUPILOT, I16, 1, MAVSIM_SYSID),
	ROW("SYSID_MYGCS", ON_ARDUPILOT, I16, 255, MAVSIM_STATION_SYSID),
	ROW("SYSID_ENFORCE", ON_ARDUPILOT, I8, 0, MAVSIM_ONLY_THAT_STATION),
	ROW("ARMING_CHECK", ON_ARDUPILOT, I32, 1),
	ROW("BATT_MONITOR", ON_ARDUPILOT, I8, 4),
	ROW("BATT_CAPACITY", ON_ARDUPILOT, I32, SIM_BATTERY_MAH),
	ROW("BATT_LOW_VOLT", ON_COPTER, REAL, 10.5, MAVSIM_LOW_VOLTS),
	ROW("BATT_LOW_VOLT", ON_PLANE | ON_ROVER, REAL, 0, MAVSIM_LOW_VOLTS),
	ROW("BATT_CRT_VOLT", ON_ARDUPILOT, REAL, 0, MAVSIM_CRITICAL_VOLTS),
	ROW("BATT_LOW_MAH", ON_ARDUPILOT, REAL, 0),
	ROW("BATT_CRT_MAH", ON_ARDUPILOT, REAL, 0),
	ROW("BATT_LOW_TIMER", ON_ARDUPILOT, I8, 10, MAVSIM_FAILSAFE_DELAY),
	ROW("BATT_FS_LOW_ACT", ON_ARDUPILOT, I8, 0, MAVSIM_LOW_ACTION),
	ROW("BATT_FS_CRT_ACT", ON_ARDUPILOT, I8, 0, MAVSIM_CRITICAL_ACTION),
	ROW("FENCE_ENABLE", ON_ARDUPILOT, I8, 0, MAVSIM_FENCE_ENABLED),
	ROW("FENCE_TYPE", ON_COPTER, I8, 7, MAVSIM_FENCE_KINDS),
	ROW("FENCE_TYPE", ON_PLANE, I8, 4, MAVSIM_FENCE_KINDS),
	ROW("FENCE_TYPE", ON_ROVER, I8, 6, MAVSIM_FENCE_KINDS),
	ROW("FENCE_ACTION", ON_ARDUPILOT, I8, 1, MAVSIM_FENCE_ACTION),
	ROW("FENCE_RADIUS", ON_COPTER, REAL, 150, MAVSIM_FENCE_RADIUS),
	ROW("FENCE_RADIUS", ON_PLANE | ON_ROVER, REAL, 300, MAVSIM_FENCE_RADIUS),
	ROW("FENCE_ALT_MAX", ON_COPTER | ON_PLANE, REAL, 100, MAVSIM_FENCE_CEILING),
	ROW("FENCE_MARGIN", ON_ARDUPILOT, REAL, 2),
	ROW("FS_GCS_ENABLE", ON_COPTER | ON_ROVER, I8, 0, MAVSIM_STATION_FAILSAFE),
	ROW("FS_GCS_ENABL", ON_PLANE, I8, 0, MAVSIM_STATION_FAILSAFE),
	ROW("FS_GCS_TIMEOUT", ON_COPTER | ON_ROVER, REAL, 5, MAVSIM_STATION_TIMEOUT),
	ROW("FS_LONG_TIMEOUT", ON_PLANE, REAL, 5, MAVSIM_STATION_TIMEOUT),
	ROW("FS_THR_ENABLE", ON_COPTER | ON_ROVER, I8, 1, MAVSIM_RC_FAILSAFE),
	ROW("THR_FAILSAFE", ON_PLANE, I8, 1, MAVSIM_RC_FAILSAFE),
	ROW("FS_OPTIONS", ON_COPTER, I32, 16, MAVSIM_FAILSAFE_OPTIONS),
	ROW("FS_OPTIONS", ON_ROVER, I32, 0),
	ROW("FS_SHORT_ACTN", ON_PLANE, I8, 0),
	ROW("FS_LONG_ACTN", ON_PLANE, I8, 0, MAVSIM_FAILSAFE_ACTION),
	ROW("FS_ACTION", ON_ROVER, I8, 2, MAVSIM_FAILSAFE_ACTION),
	ROW("FS_TIMEOUT", ON_ROVER, REAL, 1.5),
	ROW("FS_EKF_ACTION", ON_COPTER | ON_ROVER, I8, 1),
	ROW("DISARM_DELAY", ON_COPTER, I8, 10, MAVSIM_IDLE_DISARM),
	ROW("GUID_OPTIONS", ON_COPTER | ON_ROVER, I32, 0),
	ROW("AUTO_OPTIONS", ON_COPTER, I32, 0),
	ROW("MIS_RESTART", ON_ARDUPILOT, I8, 0),
	ROW("WPNAV_SPEED", ON_COPTER, REAL, 1000, MAVSIM_CRUISE_SPEED, true),
	ROW("AIRSPEED_CRUISE", ON_PLANE, REAL, 22, MAVSIM_CRUISE_SPEED),
	ROW("WP_SPEED", ON_ROVER, REAL, 5, MAVSIM_CRUISE_SPEED),
	ROW("RTL_ALT", ON_COPTER, I32, 1500, MAVSIM_RETURN_HEIGHT, true),
	ROW("RTL_ALT_FINAL", ON_COPTER, I16, 0),
	ROW("RTL_ALTITUDE", ON_PLANE, REAL, 100, MAVSIM_RETURN_HEIGHT),
	ROW("RTL_AUTOLAND", ON_PLANE, I8, 0, MAVSIM_AUTOLAND),
	ROW("TKOFF_ALT", ON_PLANE, I16, 50, MAVSIM_TAKEOFF_HEIGHT),
	ROW("WP_LOITER_RAD", ON_PLANE, I16, 80, MAVSIM_LOITER_RADIUS),
	ROW("SR0_POSITION", ON_COPTER, I16, 0, MAVSIM_STORED_RATE),
	ROW("SR0_POSITION", ON_PLANE | ON_ROVER, I16, 1, MAVSIM_STORED_RATE),

	ROW("MAV_SYS_ID", ON_PX4, I32, 1, MAVSIM_SYSID),
	ROW("NAV_DLL_ACT", ON_PX4, I32, 0, MAVSIM_STATION_FAILSAFE),
	ROW("COM_DL_LOSS_T", ON_PX4, I32, 10, MAVSIM_STATION_TIMEOUT),
	ROW("COM_DLL_EXCEPT", ON_PX4, I32, 0),
	ROW("NAV_RCL_ACT", ON_PX4, I32, 2, MAVSIM_RC_FAILSAFE),
	ROW("COM_RCL_EXCEPT", ON_PX4, I32, 0),
	ROW("COM_RC_LOSS_T", ON_PX4, REAL, 0.5),
	ROW("COM_RC_IN_MODE", ON_PX4, I32, 1),
	ROW("COM_FAIL_ACT_T", ON_PX4, REAL, 5, MAVSIM_FAILSAFE_DELAY),
	ROW("COM_LOW_BAT_ACT", ON_PX4, I32, 3, MAVSIM_CRITICAL_ACTION),
	ROW("COM_DISARM_PRFLT", ON_PX4, REAL, 10, MAVSIM_IDLE_DISARM),
	ROW("COM_DISARM_LAND", ON_PX4, REAL, 2),
	ROW("BAT1_N_CELLS", ON_PX4, I32, SIM_BATTERY_CELLS),
	ROW("BAT1_CAPACITY", ON_PX4, REAL, SIM_BATTERY_MAH),
	ROW("BAT_LOW_THR", ON_PX4, REAL, 0.15, MAVSIM_LOW_SHARE),
	ROW("BAT_CRIT_THR", ON_PX4, REAL, 0.07, MAVSIM_CRITICAL_SHARE),
	ROW("GF_ACTION", ON_PX4, I32, 2, MAVSIM_FENCE_ACTION),
	ROW("GF_MAX_HOR_DIST", ON_PX4, REAL, 0, MAVSIM_FENCE_RADIUS),
	ROW("GF_MAX_VER_DIST", ON_PX4, REAL, 0, MAVSIM_FENCE_CEILING),
	ROW("MPC_XY_CRUISE", ON_PX4, REAL, 5, MAVSIM_CRUISE_SPEED),
	ROW("MIS_TAKEOFF_ALT", ON_PX4, REAL, 2.5, MAVSIM_TAKEOFF_HEIGHT),
	ROW("RTL_RETURN_ALT", ON_PX4, REAL, 30, MAVSIM_RETURN_HEIGHT),
	ROW("RTL_LAND_DELAY", ON_PX4, REAL, 0),
	ROW("RTL_TYPE", ON_PX4, I32, 0),
#undef ROW
};
_Static_assert(ARRAY_LEN(rows) <= UINT8_MAX, "a vehicle names its rows by a byte");

static const struct row *row_of(const struct mavsim_vehicle *vehicle, size_t index)
{
	return &rows[vehicle->parameters.rows[index]];
}

/* A value is cut to its type, and no range is checked. */
static void store(struct mavsim_vehicle *vehicle, size_t index, double value)
{
	const struct row *row = row_of(vehicle, index);
	double most = row->type == I8 ? INT8_MAX : row->type == I16 ? INT16_MAX : INT32_MAX;

	value = row->type == REAL ? (float)value : trunc(sim_clamp(value, -most - 1, most));
	vehicle->parameters.values[index] = value;
	vehicle->parameters.settings[row->setting] = row->in_centimetres ? value / 100 : value;
	if (row->setting == MAVSIM_FENCE_ENABLED)
		vehicle->failsafes.fence_enabled = value != 0;
}

void mavsim_parameters_init(struct mavsim_vehicle *vehicle)
{
	struct mavsim_parameters *parameters = &vehicle->parameters;

	for (size_t i = 0; i < ARRAY_LEN(rows) && parameters->count < MAVSIM_MAX_PARAMETERS; i++) {
		if (!mavsim_is(vehicle, rows[i].firmwares))
			continue;
		parameters->rows[parameters->count] = i;
		store(vehicle, parameters->count++,
		      rows[i].setting == MAVSIM_SYSID ? vehicle->config.sysid : rows[i].value);
	}
}

static int find(const struct mavsim_vehicle *vehicle, const char *name)
{
	for (size_t i = 0; i < vehicle->parameters.count; i++)
		if (strncmp(row_of(vehicle, i)->name, name, NAME_LENGTH) == 0)
			return (int)i;
	return -1;
}

bool mavsim_vehicle_set(struct mavsim_vehicle *vehicle, const char *name, double value,
			struct error *error)
{
	int index = strlen(name) <= NAME_LENGTH ? find(vehicle, name) : -1;

	if (index < 0)
		return FAIL(error, "the simulated %s has no parameter %s",
			    mavsim_firmware_names[vehicle->config.firmware], name);
	store(vehicle, index, value);
	return true;
}

/* PX4 puts an integer's bytes in the float. ArduPilot gives no index when asked by name. */
static void send_value(struct mavsim_vehicle *vehicle, size_t index, bool by_name)
{
	const struct row *row = row_of(vehicle, index);
	double value = vehicle->parameters.values[index];
	struct mav_message message = {
		.id = MAV_PARAM_VALUE,
		.param_value = { .param_value = (float)value,
				 .param_count = vehicle->parameters.count,
				 .param_index = by_name && !mavsim_is(vehicle, ON_PX4) ? UINT16_MAX
										       : index,
				 .param_type = row->type },
	};

	if (mavsim_is(vehicle, ON_PX4) && row->type != REAL)
		memcpy(message.payload, &(int32_t){ (int32_t)value }, sizeof(int32_t));
	memcpy(message.param_value.param_id, row->name, strlen(row->name));
	mavsim_send(vehicle, &message);
}

/* ArduPilot says nothing. */
static void refuse(struct mavsim_vehicle *vehicle, const char name[NAME_LENGTH], uint8_t error)
{
	struct mav_message message = { .id = MAV_PARAM_ERROR,
				       .param_error = { .param_index = -1, .error = error } };

	memcpy(message.param_error.param_id, name, NAME_LENGTH);
	mav_set_target(&message, vehicle->station);
	if (mavsim_is(vehicle, ON_PX4))
		mavsim_send(vehicle, &message);
}

static void on_set(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	const struct mav_param_set *set = &message->param_set;
	int index = find(vehicle, set->param_id);
	bool is_px4 = mavsim_is(vehicle, ON_PX4);
	int32_t bytes;

	memcpy(&bytes, message->payload, sizeof(bytes));

	double value = is_px4 && set->param_type != REAL ? (double)bytes : set->param_value;

	if (index < 0) {
		refuse(vehicle, set->param_id, DOES_NOT_EXIST);
	} else if (is_px4 && set->param_type != row_of(vehicle, index)->type) {
		refuse(vehicle, set->param_id, WRONG_TYPE);
	} else if (isfinite(value)) {
		store(vehicle, index, value);
		send_value(vehicle, index, true);
	}
}

static void on_read(struct mavsim_vehicle *vehicle, const struct mav_param_request_read *read)
{
	int index = read->param_index < 0 ? find(vehicle, read->param_id) : read->param_index;

	if (index >= 0 && (size_t)index < vehicle->parameters.count)
		send_value(vehicle, index, read->param_index < 0);
	else
		refuse(vehicle, read->param_id, DOES_NOT_EXIST);
}

void mavsim_on_parameter_message(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	if (message->id == MAV_PARAM_SET) {
		on_set(vehicle, message);
	} else if (message->id == MAV_PARAM_REQUEST_READ) {
		on_read(vehicle, &message->param_request_read);
	} else {
		vehicle->parameters.left_to_list = vehicle->parameters.count;
		vehicle->parameters.list_ms = vehicle->now_ms;
	}
}

void mavsim_parameters_step(struct mavsim_vehicle *vehicle)
{
	struct mavsim_parameters *parameters = &vehicle->parameters;

	while (parameters->left_to_list && parameters->list_ms <= vehicle->now_ms) {
		send_value(vehicle, parameters->count - parameters->left_to_list--, false);
		parameters->list_ms += LIST_INTERVAL_MS;
	}
}

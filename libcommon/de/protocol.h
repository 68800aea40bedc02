/* DroneEngage's message types and constants, and the names under which a module port appears on the
 * bus. See muster-droneengage(7). */
#pragma once

#include "libcommon/bus/client.h"

enum { DE_MAX_MESSAGE = BUS_MAX_PAYLOAD };

enum de_type {
	DE_TYPE_GPS = 1002,
	DE_TYPE_POWER = 1003,
	DE_TYPE_UNIT_ID = 1004,
	DE_TYPE_REMOTE_EXECUTE = 1005,
	DE_TYPE_IMAGE = 1006,
	DE_TYPE_NOTICE = 1008,
	DE_TYPE_FLIGHT_MODE = 1010,
	DE_TYPE_CAMERA_LIST = 1012,
	DE_TYPE_HOME = 1022,
	DE_TYPE_FENCE = 1024,
	DE_TYPE_ARM = 1030,
	DE_TYPE_ALTITUDE = 1031,
	DE_TYPE_LAND = 1032,
	DE_TYPE_GO_TO = 1033,
	DE_TYPE_CIRCLE = 1034,
	DE_TYPE_YAW = 1035,
	DE_TYPE_NAVIGATION = 1036,
	DE_TYPE_SPEED = 1040,
	DE_TYPE_TRACKING_STATUS = 1044,
	DE_TYPE_WAYPOINTS = 1046,
	DE_TYPE_SET_HOME = 1048,
	DE_TYPE_STICKS = 1052,
	DE_TYPE_EVENT = 1061,
	DE_TYPE_RENAME = 1072,
	DE_TYPE_PLAN = 1075,
	DE_TYPE_SERVO = 6001,
	DE_TYPE_SWARM_MAVLINK = 6503,
	DE_TYPE_LINE_SET = 6509,
	DE_TYPE_LINE_STATUS = 6510,
	DE_TYPE_MISSION_ITEM = 6518,
	DE_TYPE_CONFIG_ACTION = 6525,
	DE_TYPE_CONFIG_STATUS = 6526,
	DE_TYPE_LOAD_TASKS = 9001,
	DE_TYPE_PING = 9005,
	DE_TYPE_CONNECTED = 9007,
	DE_TYPE_MODULE_ID = 9100,
	DE_TYPE_MODULE_EXECUTE = 9101,
	DE_TYPE_LOCATION = 9102,
};

/* The state of the cloud connection: the member `g` of the broker's ID message. */
enum de_uplink_state {
	DE_UPLINK_FRESH = 1,
	DE_UPLINK_CONNECTING,
	DE_UPLINK_DISCONNECTING,
	DE_UPLINK_DISCONNECTED,
	DE_UPLINK_CONNECTED,
	DE_UPLINK_ONLINE,
	DE_UPLINK_UNREGISTERED,
	DE_UPLINK_ERROR,
};

/* The vehicle of a port that was given none. */
#define DE_DEFAULT_VEHICLE "unit"

#define DE_PORT_CLASS "de-port"
#define DE_PORT_NAME "de.%s"
#define DE_VERB_MODULES "modules"

/* Formats that take the vehicle. From the port: */
#define DE_TOPIC_MODULES "de.%s.modules"
#define DE_TOPIC_UP "de.%s.up"
#define DE_TOPIC_SPECIAL "de.%s.special"
#define DE_TOPIC_NOTICE "de.%s.notice"
/* From uplinkd: */
#define DE_TOPIC_UPLINK "de.%s.uplink"
#define DE_TOPIC_DOWN "de.%s.down"
/* Behind libcommon/de/module.h. The last two also take the module's id. */
#define DE_TOPIC_SEND "de.%s.send"
#define DE_TOPIC_MEMBER "de.%s.member.%s"
#define DE_TOPIC_TO "de.%s.to.%s"

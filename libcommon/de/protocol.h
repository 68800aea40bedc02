/* DroneEngage's numbers, and the names under which a module port appears on the bus. See
 * muster-droneengage(7). */
#pragma once

#include "libcommon/bus/client.h"

enum { DE_MAX_MESSAGE = BUS_MAX_PAYLOAD };

enum de_type {
	DE_TYPE_UNIT_ID = 1004,
	DE_TYPE_REMOTE_EXECUTE = 1005,
	DE_TYPE_IMAGE = 1006,
	DE_TYPE_TRACKING_STATUS = 1044,
	DE_TYPE_EVENT = 1061,
	DE_TYPE_SWARM_MAVLINK = 6503,
	DE_TYPE_MISSION_ITEM = 6518,
	DE_TYPE_MODULE_ID = 9100,
	DE_TYPE_MODULE_EXECUTE = 9101,
	DE_TYPE_LOCATION = 9102,
};

/* `g` in the broker's ID. */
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

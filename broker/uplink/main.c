/* uplinkd: one vehicle as a DroneEngage unit, in the cloud and towards its own modules. */
#include "broker/uplink/service.h"

int main(int argc, char **argv)
{
	struct daemon daemon;
	struct uplink_options options;
	char lock[BUS_NAME_SIZE];

	uplink_options_read(&options, &daemon, argc, argv);
	daemon_start(&daemon);
	TEXT_SET(lock, "uplink.%s", options.settings.vehicle);
	daemon_lock(&daemon, lock);

	struct uplink *uplink = uplink_open(&daemon, &options);

	if (options.settings.operator_name)
		log_info("ground stations may command %s, as the pilot %s",
			 options.settings.vehicle, options.settings.operator_name);
	daemon_ready("%s is party %s", options.settings.vehicle, options.identity.party_id);
	daemon_run(&daemon);
	uplink_close(uplink);
	uplink_options_free(&options);
	daemon_finish(&daemon);
	return 0;
}

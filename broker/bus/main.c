#include "broker/bus/broker.h"
#include "broker/de/port.h"
#include "libcommon/daemon/daemon.h"

#include <malloc.h>
#include <stdlib.h>

static struct port **start_ports(const char *dir, const struct settings *settings)
{
	struct port **ports = xcalloc(settings->port_count + 1, sizeof(*ports));
	struct error error;

	for (size_t i = 0; i < settings->port_count; i++) {
		ports[i] = port_start(dir, &settings->ports[i], &error);
		if (!ports[i])
			log_fatal("%s", error.text);
		log_info("the modules of %s are served on %s", settings->ports[i].vehicle,
			 port_listen_address(ports[i]));
	}
	return ports;
}

int main(int argc, char **argv)
{
	struct daemon daemon;
	struct sockaddr_un address;
	struct error error;
	struct settings settings = { 0 };
	double silence_s;
	struct flag flags[SETTINGS_FLAG_COUNT + 2] = {
		{ "silence", "SECONDS", "drop a client that is silent for this long", flag_number,
		  &silence_s, .fallback = "5", .min = 0.1, .max = 3600 },
	};

	settings_declare(&settings, flags + 1);
	daemon_parse(&daemon, "brokerd",
		     "Carries the bus that joins Muster's daemons, and serves DroneEngage modules.",
		     flags, argc, argv);
	if (!channel_address(daemon.dir, &address, &error) || !settings_resolve(&settings, &error))
		usage_error(daemon.program, "%s", error.text);
	if (daemon.check_only)
		settings_print(&settings, stdout);
	daemon_start(&daemon);
	daemon_lock(&daemon, "brokerd");
	daemon_raise_descriptor_limit();
	/* Queues fill and empty in every busy turn; their memory should not be returned to the
	 * kernel each time. */
	mallopt(M_TRIM_THRESHOLD, 4 << 20);
	mallopt(M_MMAP_THRESHOLD, 1 << 20);

	struct broker *broker =
		broker_new(daemon.base, daemon.dir, (int64_t)(silence_s * 1000), &error);

	if (!broker)
		log_fatal("%s", error.text);

	struct port **ports = start_ports(daemon.dir, &settings);

	if (*ports)
		daemon_ready("on %s, modules on %s", address.sun_path, port_listen_address(*ports));
	else
		daemon_ready("on %s", address.sun_path);
	daemon_run(&daemon);
	for (struct port **port = ports; *port; port++)
		port_stop(*port);
	free(ports);
	settings_free(&settings);
	broker_free(broker);
	daemon_finish(&daemon);
	return EXIT_SUCCESS;
}

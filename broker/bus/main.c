#include "broker/bus/broker.h"
#include "libcommon/daemon/daemon.h"

#include <malloc.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	struct daemon daemon;
	struct sockaddr_un address;
	struct error error;
	double silence_s;
	const struct flag flags[] = {
		{ "silence", "SECONDS", "drop a client that is silent for this long", flag_number,
		  &silence_s, .fallback = "5", .min = 0.1, .max = 3600 },
		{ 0 },
	};

	daemon_parse(&daemon, "brokerd", "Carries the bus that joins Muster's daemons.", flags,
		     argc, argv);
	if (!channel_address(daemon.dir, &address, &error))
		usage_error(daemon.program, "%s", error.text);
	daemon_start(&daemon);
	daemon_lock(&daemon, "brokerd");
	daemon_raise_descriptor_limit();
	/* Queues fill and empty in every busy turn; their pages should not go back each time. */
	mallopt(M_TRIM_THRESHOLD, 4 << 20);
	mallopt(M_MMAP_THRESHOLD, 1 << 20);

	struct broker *broker =
		broker_new(daemon.base, daemon.dir, (int64_t)(silence_s * 1000), &error);

	if (!broker)
		log_fatal("%s", error.text);
	daemon_ready("on %s", address.sun_path);
	daemon_run(&daemon);
	broker_free(broker);
	daemon_finish(&daemon);
	return EXIT_SUCCESS;
}

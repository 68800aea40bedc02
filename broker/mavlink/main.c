#include "broker/mavlink/daemon/router.h"

int main(int argc, char **argv)
{
	static struct mavlinkd_options options;
	struct daemon daemon;

	mavlinkd_parse(&options, &daemon, argc, argv);
	daemon_start(&daemon);

	struct link_host *host = link_host_new(daemon.base, daemon.dir);
	struct router *router = router_open(host, &options);

	daemon_ready("MAVLink by %s", router->ports[0].transport->description);
	daemon_run(&daemon);

	router_close(router);
	link_host_free(host);
	daemon_finish(&daemon);
	return 0;
}

#include "jobd/service/service.h"
#include "libcommon/daemon/daemon.h"

int main(int argc, char **argv)
{
	struct daemon daemon = { 0 };

	daemon_parse(&daemon, "jobd", "Decides who commands each vehicle, and how each job ended.",
		     NULL, argc, argv);
	daemon_start(&daemon);
	daemon_lock(&daemon, "jobd");

	struct service *service = service_open(daemon.base, daemon.dir);

	daemon_ready("with its state in %s/jobd.db", daemon.dir);
	daemon_run(&daemon);
	service_close(service);
	daemon_finish(&daemon);
	return 0;
}

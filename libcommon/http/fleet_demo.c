/* Finds the state folder of `muster demo`, which a client uses only if no real stack is running. */
#include "libcommon/base/file.h"
#include "libcommon/http/fleet_client.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

static bool is_running(const char *dir, const char *program)
{
	char *path = xasprintf("%s/%s.lock", dir, program);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool held = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0;

	if (fd >= 0)
		close(fd);
	free(path);
	return held;
}

char *fleet_access_demo_dir(const struct fleet_access *access)
{
	if (access->url || *(getenv("MUSTER_DIR") ?: "") || *(getenv("MUSTER_API") ?: ""))
		return NULL;

	char *usual = file_default_state_dir(), *demo = xasprintf("%s-demo", usual);
	bool alone = is_running(demo, "muster") && !is_running(usual, "muster") &&
		     !is_running(usual, "fleetd");

	free(usual);
	if (alone)
		return demo;
	free(demo);
	return NULL;
}

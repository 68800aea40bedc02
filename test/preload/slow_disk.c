/* Under LD_PRELOAD, every sync takes 200 ms longer while the file that SLOW_DISK_WHILE names
 * exists. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int sync_slowly(long call, int fd)
{
	const char *sign = getenv("SLOW_DISK_WHILE");

	if (sign && access(sign, F_OK) == 0)
		usleep(200000);
	return (int)syscall(call, fd);
}

int fsync(int fd)
{
	return sync_slowly(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
	return sync_slowly(SYS_fdatasync, fildes);
}

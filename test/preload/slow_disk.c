/* Under LD_PRELOAD, every sync takes 200 ms longer while the file that SLOW_DISK_WHILE names
 * exists, and does not end while the one that STUCK_DISK_WHILE names does. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_signed(const char *variable)
{
	const char *sign = getenv(variable);

	return sign && access(sign, F_OK) == 0;
}

static int sync_slowly(long call, int fd)
{
	if (is_signed("SLOW_DISK_WHILE"))
		usleep(200000);
	while (is_signed("STUCK_DISK_WHILE"))
		usleep(20000);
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

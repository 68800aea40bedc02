/* Under LD_PRELOAD, the time since boot is off by BOOT_CLOCK_OFFSET_S and the date by
 * WALL_CLOCK_OFFSET_S, as on another machine. To step the date of running programs, make
 * WALL_CLOCK_LINK name a symbolic link whose target is the offset. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
	const char *offset = clock_id == CLOCK_BOOTTIME	  ? getenv("BOOT_CLOCK_OFFSET_S")
			     : clock_id == CLOCK_REALTIME ? getenv("WALL_CLOCK_OFFSET_S")
							  : NULL;
	const char *link = clock_id == CLOCK_REALTIME ? getenv("WALL_CLOCK_LINK") : NULL;
	char target[24] = "";

	if (link && readlink(link, target, sizeof(target) - 1) > 0)
		offset = target;
	if (result == 0 && offset)
		tp->tv_sec += strtol(offset, NULL, 10);
	return result;
}

/* The life cycle that all daemons share:
 *
 *	daemon_parse()   flags; then check whatever else --check should check
 *	daemon_start()   ends here under --check; else the state folder, the loop and the signals
 *	daemon_ready()   once it serves
 *	daemon_run()     until SIGINT or SIGTERM
 *	daemon_finish()  after freeing all that used the loop
 */
#pragma once

#include "libcommon/daemon/flags.h"
#include "libcommon/daemon/log.h"

#include <event2/event.h>

struct daemon {
	const char *program;
	const char *dir; /* the state folder */
	struct event_base *base;
	bool check_only;

	/* If set, the first signal calls this, which must lead to daemon_stop() soon. */
	void (*on_signal)(void *context);
	void *context;

	char *default_dir, *settings;
	struct event *signals[2];
	int lock_fd;
};

/* `flags` is the daemon's own table, or NULL. --dir, --log-level and --check are added. */
void daemon_parse(struct daemon *daemon, const char *program, const char *summary,
		  const struct flag *flags, int argc, char **argv);

void daemon_start(struct daemon *daemon);

/* Exits if another live process holds this name in the state folder. So a state file has only one
 * writer. */
void daemon_lock(struct daemon *daemon, const char *name);

/* For a daemon with many clients, as the usual soft limit is 1024. */
void daemon_raise_descriptor_limit(void);

/* Logs the detail, and tells the supervisor (a line "ready DETAIL" on the descriptor that
 * MUSTER_READY_FD names) and systemd. A daemon that listens gives its address as the last word. */
void daemon_ready(const char *format, ...) PRINTF_LIKE(1, 2);

void daemon_run(struct daemon *daemon);
void daemon_stop(struct daemon *daemon);
void daemon_finish(struct daemon *daemon);

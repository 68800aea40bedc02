#include "libcommon/daemon/daemon.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/file.h"

#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

void daemon_parse(struct daemon *daemon, const char *program, const char *summary,
		  const struct flag *flags, int argc, char **argv)
{
	int level = LOG_LEVEL_INFO;
	size_t size;

	*daemon = (struct daemon){ .program = program,
				   .default_dir = file_default_state_dir(),
				   .lock_fd = -1 };

	const struct flag common[] = {
		{ "dir", "DIR", "the state folder", flag_text, &daemon->dir,
		  .fallback = daemon->default_dir },
		{ "log-level", "LEVEL", "debug, info, warning or error", flag_choice, &level,
		  .fallback = "info", .choices = log_level_names },
		{ "check", NULL, "check the settings, print them and exit",
		  .target = &daemon->check_only },
		{ 0 },
	};
	const struct usage usage = {
		program, NULL, summary, { flags ? flags : common, flags ? common : NULL }
	};
	FILE *settings = must(open_memstream(&daemon->settings, &size));

	json_set_alloc_funcs(xmalloc, free);
	flags_parse(&usage, argc, argv, settings);
	fclose(settings);
	log_set_level(level);
}

/* The folder's mode is all that guards the bus socket and the tokens. */
static void secure_state_dir(const char *dir)
{
	struct error error;
	struct stat status;

	if (!file_make_folders(dir, &error))
		log_fatal("%s", error.text);
	if (stat(dir, &status) != 0 || !S_ISDIR(status.st_mode))
		log_fatal("the state folder %s is not a folder", dir);
	if (status.st_uid != geteuid() || status.st_mode & S_ISVTX)
		log_fatal("the state folder %s is shared or another user's; give --dir one of its "
			  "own",
			  dir);
	if (status.st_mode & 077 && chmod(dir, 0700) != 0)
		log_fatal("cannot close the state folder %s to other users: %m", dir);
}

static void on_signal(evutil_socket_t number, short what UNUSED, void *context)
{
	struct daemon *daemon = context;
	void (*wind_down)(void *) = daemon->on_signal;

	log_info("stopping on SIG%s", sigabbrev_np(number));
	daemon->on_signal = NULL;
	if (wind_down)
		wind_down(daemon->context);
	else
		daemon_stop(daemon);
}

static void on_libevent_log(int severity, const char *message)
{
	log_at(severity >= EVENT_LOG_WARN ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "%s", message);
}

void daemon_start(struct daemon *daemon)
{
	static const int stop_signals[] = { SIGINT, SIGTERM };

	if (daemon->check_only) {
		fputs(daemon->settings, stdout);
		_exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	umask(077);
	secure_state_dir(daemon->dir);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	event_set_log_callback(on_libevent_log);

	/* The default clock is coarse, by up to 4 ms, which a 9 ms radio period would feel. */
	daemon->base = timer_precise_loop();
	for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
		daemon->signals[i] =
			must(evsignal_new(daemon->base, stop_signals[i], on_signal, daemon));
		event_add(daemon->signals[i], NULL);
	}
}

void daemon_lock(struct daemon *daemon, const char *name)
{
	char *path = xasprintf("%s/%s.lock", daemon->dir, name);

	daemon->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (daemon->lock_fd < 0)
		log_fatal("%s: %m", path);
	if (flock(daemon->lock_fd, LOCK_EX | LOCK_NB) != 0)
		log_fatal("another %s is running in %s", name, daemon->dir);
	free(path);
}

static void notify_systemd(const char *path)
{
	static const char message[] = "READY=1";
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strnlen(path, sizeof(address.sun_path));
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	memcpy(address.sun_path, path, length);
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	if (sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address,
		   offsetof(struct sockaddr_un, sun_path) + length) < 0)
		log_warning("cannot notify systemd: %m");
	close(fd);
}

void daemon_ready(const char *format, ...)
{
	const char *descriptor = getenv("MUSTER_READY_FD");
	const char *systemd = getenv("NOTIFY_SOCKET");
	char detail[256];
	va_list args;
	int64_t fd;

	va_start(args, format);
	text_vformat(detail, sizeof(detail), format, args);
	va_end(args);
	log_info("ready: %s", detail);
	if (descriptor && text_to_integer(descriptor, &fd)) {
		dprintf((int)fd, "ready %s\n", detail);
		close((int)fd);
		unsetenv("MUSTER_READY_FD");
	}
	if (systemd)
		notify_systemd(systemd);
}

void daemon_raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

void daemon_run(struct daemon *daemon)
{
	if (event_base_dispatch(daemon->base) < 0)
		log_fatal("the event loop failed");
}

void daemon_stop(struct daemon *daemon)
{
	event_base_loopexit(daemon->base, NULL);
}

void daemon_finish(struct daemon *daemon)
{
	for (size_t i = 0; i < ARRAY_LEN(daemon->signals); i++)
		event_free(daemon->signals[i]);
	event_base_free(daemon->base);
	if (daemon->lock_fd >= 0)
		close(daemon->lock_fd);
	free(daemon->default_dir);
	free(daemon->settings);
}

#include "libcommon/daemon/awake.h"

#include "libcommon/daemon/log.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

bool awake_is_possible(void)
{
	return access("/run/systemd/system", F_OK) == 0;
}

/* Returns an error number. */
static int spawn(pid_t *child, int input, const char *why)
{
	/* Closing the lid ignores a lock on sleep alone. cat runs until its input ends. */
	const char *const argv[] = { "systemd-inhibit",
				     "--what=sleep:idle:handle-lid-switch",
				     "--who=Muster",
				     "--why",
				     why,
				     "cat",
				     NULL };
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

	int cause = posix_spawnp(child, argv[0], &actions, NULL, (char *const *)argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	return cause;
}

static void hold(struct awake *awake, const char *why)
{
	int ends[2];
	pid_t child = 0;
	int cause = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;

	awake->tried = true;
	if (!cause) {
		cause = spawn(&child, ends[0], why);
		close(ends[0]);
		if (cause)
			close(ends[1]);
		else
			*awake = (struct awake){ child, ends[1], true, true };
	}
	if (cause)
		log_warning("cannot keep the machine awake: systemd-inhibit: %s", strerror(cause));
}

static void let_go(struct awake *awake)
{
	if (awake->held)
		close(awake->lifeline);
	awake->held = false;
}

void awake_set(struct awake *awake, const char *why)
{
	if (awake->child && waitpid(awake->child, NULL, WNOHANG) != 0) {
		if (awake->held)
			log_warning("cannot keep the machine awake: systemd-inhibit has ended");
		awake->child = 0;
		let_go(awake);
	}
	if (!why) {
		let_go(awake);
		awake->tried = false;
	} else if (!awake->tried && !awake->child) {
		hold(awake, why);
	}
}

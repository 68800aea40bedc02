/* Runs the user's program for a power-off or a reboot, one at a time, and says how that ended. */
#include "broker/uplink/service.h"

#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

bool uplink_power(void *context, enum unit_power kind, const char *party, struct error *error)
{
	struct uplink *uplink = context;
	struct uplink_power *power = &uplink->power;
	const char *const argv[] = { uplink->unit.settings.power_programs[kind], NULL };
	posix_spawn_file_actions_t actions;
	pid_t child;

	if (power->child)
		return FAIL(error, "%s is under way", unit_power_names[power->kind]);
	log_warning("%s from %s: running %s", unit_power_names[kind], party, argv[0]);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

	int problem = posix_spawn(&child, argv[0], &actions, NULL, (char *const *)argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (problem)
		return FAIL(error, "%s", strerror(problem));
	*power = (struct uplink_power){ .child = child, .kind = kind };
	TEXT_SET(power->party, "%s", party);
	return true;
}

void uplink_power_tick(struct uplink *uplink)
{
	struct uplink_power *power = &uplink->power;
	const char *what = unit_power_names[power->kind];
	struct error news;
	int status = 0;

	if (!power->child || waitpid(power->child, &status, WNOHANG) == 0)
		return;
	if (status)
		error_set(&news, "%s is not confirmed: its program ended with status %d", what,
			  WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	else
		error_set(&news, "%s: its program has run", what);
	log_warning("%s", news.text);
	unit_record(&uplink->unit, power->party, !status, "%s", news.text);
	unit_notice(&uplink->unit, power->party, status ? UNIT_ERROR : UNIT_INFO, "%s", news.text);
	*power = (struct uplink_power){ 0 };
}

#include "test/system/plugins/guide.h"

#include "libcommon/base/file.h"
#include "test/support/network.h"

#include <stdlib.h>

const char *guide_block(const char *part)
{
	struct error error;
	char *page = must(file_read_text("man/muster-plugin.7", 1 << 20, NULL, &error));
	char *start = strstr(page, part);

	ck_assert_msg(start, "the guide lacks '%s'", part);
	while (strncmp(start, "\n.Bd", 4) != 0)
		start--;
	start = strchr(start + 1, '\n') + 1;
	strstr(start, "\n.Ed")[1] = '\0';

	char *out = start;

	for (const char *in = start; *in; in++) {
		if (*in != '\\')
			*out++ = *in;
		else if (*++in == 'e')
			*out++ = '\\';
	}

	const char *block = test_text("%.*s", (int)(out - start), start);

	free(page);
	return block;
}

struct stack guide_start_stack(void)
{
	network_isolate();

	struct stack stack = { .dir = test_folder() };

	process_start(stack.dir, ARGS("brokerd"));
	process_start(stack.dir, ARGS("jobd"));
	process_start(stack.dir, ARGS("fleetd"));

	const struct process *sim =
		process_start(stack.dir, ARGS("mspsim", "--airframe", "copter", "--udp",
					      "127.0.0.1:0", "--time-scale", "8", "--pilot", "auto",
					      "--set", "nav_wp_mission_restart=START"));

	process_start(stack.dir, ARGS("mspd", "--name", "quad1", "--udp", sim->address, "--bind",
				      "127.0.0.1:0", "--authority", "modes"));
	WAIT_UNTIL_DOING(
		strstr(process_run(stack.dir, ARGS("fleetctl", "status", "quad1", "--json")).output,
		       "\"takeoff\":true"),
		60, usleep(200000));
	return stack;
}

const char *guide_run(const struct stack *stack, const char *folder, const char *bin,
		      const char *lines)
{
	/* A person types the next line when the last has had its effect, however busy the machine.
	 */
	const char *patient = "sleep() { for _ in $(seq 300); do fleetctl plugins | grep -q "
			      "'installed.* known' && break; command sleep 0.2; done; }";
	const struct outcome outcome = process_run(
		stack->dir,
		ARGS("bash", "-ec",
		     test_text("trap 'jobs -p | xargs -r kill 2>/dev/null || true' EXIT\n"
			       "%s\nPATH=$0:$PATH; cd \"$1\"\n%s",
			       patient, lines),
		     bin, folder));

	ck_assert_msg(outcome.status == 0, "%.3000s", outcome.output);
	return outcome.output;
}

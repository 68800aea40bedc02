#include "test/support/mavproxy.h"

struct process *mavproxy_start(const char *folder, const char *station)
{
	struct process *mavproxy =
		process_spawn(folder, ARGS("env", "-C", folder, test_text("HOME=%s", folder),
					   test_text("PYTHONPATH=%s", test_need_env("MAVPROXY")),
					   "/usr/bin/python3", "-u", "-m", "MAVProxy.mavproxy",
					   "--master", test_text("udpin:%s", station), "--mav20",
					   "--no-state", "--default-modules", "ftp,param,wp,arm"));

	mavproxy->foreign = true;
	WAIT_UNTIL(process_printed(mavproxy, " parameters"), 120);
	return mavproxy;
}

void mavproxy_say_until(const struct process *mavproxy, const char *line, const char *answer)
{
	for (int tries = 0; !process_printed(mavproxy, answer); tries++) {
		ck_assert_msg(tries < 300, "no %s in: %s", answer, process_output(mavproxy));
		if (tries % 50 == 0)
			process_say(mavproxy, line);
		usleep(100000);
	}
}

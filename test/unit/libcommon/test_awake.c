#include "libcommon/daemon/awake.h"
#include "test/support/fixture.h"
#include "test/support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

static const char *record;

/* Stands in for systemd-inhibit: records its arguments, and then goes on with `rest`. */
static void install(const char *rest)
{
	const char *folder = test_folder();

	record = test_file(folder, "record", "");
	chmod(test_file(folder, "systemd-inhibit",
			test_text("#!/bin/sh\nexec >>%s\necho \"$*\"\n%s\n", record, rest)),
	      0700);
	setenv("PATH", test_text("%s:/usr/bin:/bin", folder), 1);
}

#define RUN_COMMAND "shift 4; \"$@\"; echo released"
#define HELD "--what=sleep:idle:handle-lid-switch --who=Muster --why armed cat\n"

START_TEST(one_lock_is_held_as_long_as_it_is_wanted)
{
	struct awake awake = { 0 };

	install(RUN_COMMAND);
	WAIT_UNTIL((awake_set(&awake, "armed"), *fixture_text(record)), 20);
	awake_set(&awake, "armed");
	ck_assert_str_eq(fixture_text(record), HELD);
	WAIT_UNTIL((awake_set(&awake, NULL), !awake.child), 20);
	ck_assert_str_eq(fixture_text(record), HELD "released\n");
}
END_TEST

START_TEST(the_lock_ends_with_a_killed_daemon)
{
	install(RUN_COMMAND);

	pid_t daemon = fork();

	if (daemon == 0) {
		awake_set(&(struct awake){ 0 }, "armed");
		raise(SIGKILL);
	}
	ck_assert_int_eq(waitpid(daemon, NULL, 0), daemon);
	WAIT_UNTIL(strcmp(fixture_text(record), HELD "released\n") == 0, 20);
}
END_TEST

START_TEST(a_refused_lock_is_asked_for_once_a_flight)
{
	struct awake awake = { 0 };

	install("exit 1");
	WAIT_UNTIL((awake_set(&awake, "armed"), !awake.held), 20);
	awake_set(&awake, "armed");
	ck_assert_int_eq(awake.child, 0);
	awake_set(&awake, NULL);
	WAIT_UNTIL((awake_set(&awake, "armed"), !awake.held), 20);
	ck_assert_str_eq(fixture_text(record), HELD HELD);
}
END_TEST

TEST_MAIN(60, ONCE(one_lock_is_held_as_long_as_it_is_wanted),
	  ONCE(the_lock_ends_with_a_killed_daemon), ONCE(a_refused_lock_is_asked_for_once_a_flight))

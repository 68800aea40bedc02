/* A new user's way: install, write a plugin outside the checkout, fly it, and remove all again. */
#include "test/system/plugins/guide.h"

#include <stdlib.h>

static void make(const char *target, const char *stage)
{
	/* `-o all`: other tests are running what is built. */
	const struct outcome outcome =
		process_run(stage, ARGS("make", "-o", "all", target, "PREFIX=/opt/muster",
					test_text("DESTDIR=%s", stage),
					test_text("BUILD=%s", test_built("."))));

	ck_assert_msg(outcome.status == 0, "%s", outcome.output);
}

START_TEST(the_first_plugin_is_built_against_the_installed_sdk_and_flies)
{
	const char *stage = test_folder(), *prefix = test_text("%s/opt/muster", stage);
	const struct stack stack = guide_start_stack();

	unsetenv("MAKEFLAGS");
	make("install", stage);

	const char *said = guide_run(&stack, test_folder(), test_text("%s/bin", prefix),
				     guide_block("plugins new visit"));

	ASSERT_CONTAINS(said, "visit on quad1: completed");
	ASSERT_CONTAINS(said, "reached the point, and took no photo");
	ASSERT_CONTAINS(said, "landed and disarmed");
	ASSERT_CONTAINS(said, "Removed visit");
	ck_assert(!strstr(said, "warning"));
	ck_assert_str_eq(guide_run(&stack, prefix, "/usr/bin",
				   "test -f share/man/man7/muster-plugin.7\n"
				   "test -f share/bash-completion/completions/fleetctl\n"
				   "bin/muster check share/muster/etc/demo.conf >/dev/null 2>&1\n"
				   "nm -g --defined-only lib/libmuster-plugin.a |"
				   " awk 'NF == 3 && $3 !~ /^(muster_|_)/'"),
			 "");
	make("uninstall", stage);
	ck_assert_str_eq(guide_run(&stack, prefix, "/usr/bin", "find . -type f"), "");
	process_stop_all();
}

TEST_MAIN(300, ONCE(the_first_plugin_is_built_against_the_installed_sdk_and_flies))

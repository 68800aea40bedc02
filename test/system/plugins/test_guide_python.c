#include "test/system/plugins/guide.h"

#include <stdlib.h>

START_TEST(the_python_plugin_flies)
{
	const char *folder = test_folder();

	if (process_run(folder, ARGS("sh", "-c", "/usr/bin/python3 -c 'import cryptography'"))
		    .status)
		test_skip("the guide's example needs python3-cryptography");

	const struct stack stack = guide_start_stack();
	const char *bin = test_built("bin");

	/* On a busy machine, loading the first key takes so long that a job comes before it. */
	const char *slow_start = "import base64, time\n"
				 "quick = base64.urlsafe_b64decode\n"
				 "def slow(text):\n"
				 "    base64.urlsafe_b64decode = quick\n"
				 "    time.sleep(5)\n"
				 "    return quick(text)\n"
				 "base64.urlsafe_b64decode = slow\n";

	test_file(folder, "hop.py",
		  test_text("%s%s", slow_start, guide_block("#!/usr/bin/python3")));

	const char *said = guide_run(&stack, folder, bin, guide_block(">hop.json"));

	ASSERT_CONTAINS(said, "completed after");
	ck_assert(!strstr(said, "Traceback"));
	ck_assert_str_eq(stack_sql(&stack, "SELECT group_concat(command) FROM activity"
					   " WHERE operator = 'hop' AND ok"),
			 "takeoff,return_home,job_end");
	process_stop_all();
}

TEST_MAIN(300, ONCE(the_python_plugin_flies))

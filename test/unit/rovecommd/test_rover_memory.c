#include "libcommon/base/file.h"
#include "rovecommd/station/memory.h"
#include "test/support/test.h"

#include <event2/event.h>
#include <math.h>

START_TEST(a_kill_that_could_not_be_stored_is_stored_later)
{
	const char *dir = test_text("%s/absent", test_folder());
	const struct remembered killed = { { NAN, NAN }, true };
	struct event_base *base = event_base_new();
	struct memory memory, restarted;
	struct error error;

	memory_open(&memory, base, dir, "rover");
	memory_keep(&memory, &killed, 1000);
	saver_drain(memory.saver);
	ck_assert(file_make_folders(dir, &error));
	memory_keep(&memory, &killed, 6000);
	saver_drain(memory.saver);
	ck_assert(memory_open(&restarted, base, dir, "rover").killed);
	memory_close(&restarted, &killed);
	memory_close(&memory, &killed);
	event_base_free(base);
}
END_TEST

TEST_MAIN(30, ONCE(a_kill_that_could_not_be_stored_is_stored_later))

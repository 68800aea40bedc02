/* The file that keeps a rover's home and kill across restarts. */
#include "libcommon/base/file.h"
#include "rovecommd/service/state_file.h"
#include "test/support/test.h"

#include <event2/event.h>
#include <math.h>

START_TEST(a_kill_that_could_not_be_stored_is_stored_later)
{
	const char *dir = test_text("%s/absent", test_folder());
	const struct saved_state killed = { .home = { NAN, NAN }, .killed = true };
	struct event_base *base = event_base_new();
	struct state_file state_file, restarted;
	struct error error;

	state_file_open(&state_file, base, dir, "rover");
	state_file_save(&state_file, &killed, 1000);
	saver_drain(state_file.saver);
	ck_assert(file_make_folders(dir, &error));
	state_file_save(&state_file, &killed, 6000);
	saver_drain(state_file.saver);
	ck_assert(state_file_open(&restarted, base, dir, "rover").killed);
	state_file_close(&restarted, &killed);
	state_file_close(&state_file, &killed);
	event_base_free(base);
}
END_TEST

#define HOUR_MS INT64_C(3600000)
#define YEARS_57_MS (HOUR_MS * 24 * 365 * 57)

/* Places are in metres north of home. */
static const struct {
	double parked, found;
	int64_t clock_moves_ms;
	bool holds;
} restarts[] = {
	{ 149, 149, YEARS_57_MS, true },  /* the clock was set while it stood in the field */
	{ NAN, 149, YEARS_57_MS, true },  /* or while it drove on */
	{ 149, 149, -YEARS_57_MS, true }, /* or was lost in a power cut */
	{ 0, 149, HOUR_MS, true },	  /* someone drove it by hand meanwhile */
	{ 0, 149, 20 * HOUR_MS, false },  /* it was set up in another spot the next day */
	{ NAN, 5000, HOUR_MS, false },	  /* it is at another site */
};

START_TEST(a_step_of_the_clock_does_not_move_home)
{
	const struct geo_point home = { 47, 8 };
	const struct saved_state before = { home, geo_point_towards(home, 0, restarts[_i].parked),
					    HOUR_MS, false };
	struct event_base *base = event_base_new();
	const char *dir = test_folder();
	struct state_file state_file;

	state_file_open(&state_file, base, dir, "rover");
	state_file_close(&state_file, &before);
	state_file_open(&state_file, base, dir, "rover");
	ck_assert(state_file_home_is_valid(
			  &state_file, geo_point_towards(home, 0, restarts[_i].found),
			  HOUR_MS + restarts[_i].clock_moves_ms) == restarts[_i].holds);
	state_file_close(&state_file, &before);
	event_base_free(base);
}
END_TEST

TEST_MAIN(30, EACH(a_step_of_the_clock_does_not_move_home, restarts),
	  ONCE(a_kill_that_could_not_be_stored_is_stored_later))

/* mspd's polling beside mwp's schedule, through the same model of an mLRS radio. The time is
 * virtual, so the figures do not depend on the machine. */
#include "test/support/test.h"
#include "test/unit/mspd/schedule.h"

#include <stdio.h>

enum { SECONDS = 1200 };

static const struct {
	const char *name;
	enum sim_radio_mode radio;
	double goal;
} modes[] = {
	{ "FLRC", SIM_RADIO_FLRC, 2 },
	{ "50 Hz", SIM_RADIO_50HZ, 2 },
	{ "31 Hz", SIM_RADIO_31HZ, 1 },
	{ "19 Hz", SIM_RADIO_19HZ, 1 },
};

static void print_row(const char *mode, int loss, const char *who,
		      const struct schedule_yield *yield)
{
	printf("%-6s %3d%%  %-5s %8.2f %8.2f %6.2f %5.2f %5.2f %6.2f %6.0f %6.0f", mode, loss, who,
	       yield->position_hz, yield->attitude_hz, yield->height_hz, yield->navigation_hz,
	       yield->power_hz, yield->status_hz, yield->status_mean_ms, yield->status_p99_ms);
}

START_TEST(polling)
{
	puts("Updates a second, and the age of the status in ms. The loss is of frames, each way.\n"
	     "mode   loss  who   position attitude height   nav power status   mean    p99  ratio");
	for (size_t i = 0; i < ARRAY_LEN(modes); i++) {
		for (int loss = 0; loss <= 10; loss += 10) {
			struct sim_config config = sim_config_of(SIM_PLANE);

			config.radio = modes[i].radio;
			config.loss_percent = loss;

			struct schedule_yield mwp = schedule_measure(SCHEDULE_MWP, config, SECONDS);
			struct schedule_yield ours =
				schedule_measure(SCHEDULE_MSPD, config, SECONDS);
			double ratio = ours.position_hz / mwp.position_hz;
			bool met = ratio > modes[i].goal &&
				   ours.status_mean_ms <= mwp.status_mean_ms &&
				   ours.status_p99_ms <= mwp.status_p99_ms;

			ck_assert_int_eq(ours.overlaps, 0);
			print_row(modes[i].name, loss, "mwp", &mwp);
			putchar('\n');
			print_row(modes[i].name, loss, "mspd", &ours);
			printf(" %5.2fx%s\n", ratio, met ? "" : "  MISSED");
		}
	}
	fflush(stdout);
}
END_TEST

TEST_MAIN(120, ONCE(polling))

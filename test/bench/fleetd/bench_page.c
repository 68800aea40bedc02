/* The command center in Chromium, with 200 vehicles that circle. test/browser/measure.js takes the
 * figures; PAGE_SECONDS=600 makes it watch the page's memory for ten minutes. */
#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"
#include "test/bench/fleetd/load.h"

#include <math.h>
#include <stdio.h>

enum { VEHICLES = 200, COLUMNS = 16, SPACING_M = 60, RADIUS_M = 50, SPEED_M_S = 10 };

static void circle(int index, int64_t now_ms, struct telemetry *telemetry,
		   struct vehicle_status *status)
{
	double flown_m = (double)now_ms / 1000 * SPEED_M_S;
	double bearing = fmod(index * 37 + flown_m / RADIUS_M * 180 / M_PI, 360);
	int row = index / COLUMNS, column = index % COLUMNS;
	struct geo_point row_start = geo_point_towards(telemetry->home.point, 0, row * SPACING_M);

	telemetry->home.point = geo_point_towards(row_start, 90, column * SPACING_M);
	telemetry->position.point = geo_point_towards(telemetry->home.point, bearing, RADIUS_M);
	telemetry->attitude.heading = telemetry->motion.course = fmod(bearing + 90, 360);
	telemetry->motion.speed = SPEED_M_S;
	telemetry->height.above_home = 30;
	telemetry->battery.percent = 80;
	telemetry->gps.fix = 3;
	TEXT_SET(status->boot, "bench");
	status->armed = TRUTH_YES;
	status->landed = TRUTH_NO;
	status->mode = MODE_ORBIT;
}

START_TEST(page)
{
	struct stack stack = stack_start(NULL);

	load_shape_fleet(circle);

	struct event_base *base = load_start_fleet(&stack, VEHICLES);
	struct process *browser = process_spawn(
		stack.dir, ARGS("env", "test/browser/run", "test/browser/measure.js"));

	for (int64_t look_ms = 0; look_ms >= 0; test_run_loop_once(base))
		if (clock_now_ms() > look_ms)
			look_ms = process_printed(browser, "Checks:") ? -1 : clock_now_ms() + 1000;
	fputs(process_output(browser), stdout);
	fflush(stdout);
	ck_assert_int_eq(process_wait(browser), 0);
	load_stop_fleet();
	process_stop_all();
}
END_TEST

TEST_MAIN(900, ONCE(page))

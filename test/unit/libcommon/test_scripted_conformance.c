/* The vehicle that the tests of jobd, fleetd and the plugins use must behave as a real one. */
#include "test/support/conformance.h"
#include "test/support/scripted_vehicle.h"

static struct scripted_vehicle vehicle = { .finishes = true, .task_ms = 60000 };
static int64_t now_ms = 1000;

static struct link *start(void)
{
	const struct link_driver driver = scripted_vehicle_driver(&vehicle);

	link_init(&vehicle.link, &(struct link_options){ "boot", "modes", 120000 }, &driver,
		  &(struct link_output){ 0 });
	scripted_vehicle_park(&vehicle);
	return &vehicle.link;
}

static int64_t run(int64_t duration_ms)
{
	now_ms += duration_ms;
	scripted_vehicle_report(&vehicle, now_ms);
	scripted_vehicle_step(&vehicle, now_ms);
	link_step(&vehicle.link, now_ms);
	return now_ms;
}

static void set_radio(bool works)
{
	vehicle.silent = !works;
}

static void take_over(void)
{
	scripted_vehicle_end_task(&vehicle, OUTCOME_PILOT, "the pilot took over");
}

static void enter_failsafe(void)
{
	scripted_vehicle_end_task(&vehicle, OUTCOME_FAILSAFE, "failsafe");
}

static struct geo_point position(void)
{
	return vehicle.telemetry.position.point;
}

static bool is_moving(void)
{
	return vehicle.doing == SCRIPTED_RUN;
}

int main(void)
{
	static const struct link_subject subject = {
		start, NULL, run, set_radio, take_over, enter_failsafe, position, is_moving, 300,
	};

	return conformance_run(__FILE__, &subject);
}

#include "libcommon/sim/body.h"
#include "test/support/test.h"

static struct sim_body fly(enum sim_airframe airframe, double north_speed, struct geo_offset wind)
{
	const struct sim_demand demand = { .powered = true, .velocity = { north_speed, 0 } };
	struct sim_body body = sim_body_of(airframe);

	body.height = 100;
	body.velocity.north = north_speed;
	for (int step = 0; step < 6000; step++)
		sim_body_step(&body, &demand, wind, 0.01);
	return body;
}

START_TEST(a_multirotor_leans_into_the_wind_until_it_is_too_strong)
{
	struct sim_body calm = fly(SIM_COPTER, 0, (struct geo_offset){ 0 });
	struct sim_body windy = fly(SIM_COPTER, 0, (struct geo_offset){ 0, 12 });
	struct sim_body gale = fly(SIM_COPTER, 0, (struct geo_offset){ 0, 25 });

	ck_assert_double_eq_tol(windy.position.east, 0, 0.1);
	ck_assert_double_lt(windy.roll, -15);
	ck_assert_double_gt(windy.battery.drawn_mah, 1.1 * calm.battery.drawn_mah);
	ck_assert_double_eq_tol(gale.velocity.east, 5, 0.1);
}
END_TEST

START_TEST(a_plane_keeps_its_airspeed_and_drifts)
{
	struct sim_body body = fly(SIM_PLANE, 17, (struct geo_offset){ -5, 3 });

	ck_assert_double_eq_tol(body.velocity.north, 12, 0.1);
	ck_assert_double_eq_tol(body.velocity.east, 3, 0.1);
}
END_TEST

static const enum sim_airframe airframes[] = { SIM_COPTER, SIM_PLANE };

START_TEST(the_wind_moves_nothing_on_the_ground)
{
	struct sim_body body = sim_body_of(airframes[_i]);

	for (int step = 0; step < 1000; step++)
		sim_body_step(&body, &(struct sim_demand){ 0 }, (struct geo_offset){ 20, 20 },
			      0.01);
	ck_assert(sim_body_is_at_rest(&body) && !body.position.north && !body.position.east);
}
END_TEST

TEST_MAIN(30, ONCE(a_multirotor_leans_into_the_wind_until_it_is_too_strong),
	  ONCE(a_plane_keeps_its_airspeed_and_drifts),
	  EACH(the_wind_moves_nothing_on_the_ground, airframes))

#include "test/support/conformance.h"
#include "test/unit/broker/mav_flight.h"

#include <math.h>

static enum mavsim_firmware firmware;

static struct link *start(void)
{
	mav_flight_start(firmware, MAV_AUTHORITY_ARM);
	mav_flight_take_off(30);
	return &flight.link;
}

static void stop(void)
{
	mav_driver_close(&flight.driver);
	mavsim_vehicle_free(&flight.vehicle);
}

static void set_radio(bool works)
{
	flight.radio_is_off = !works;
}

static void take_over(void)
{
	mav_flight_say("pilot loiter");
}

static void enter_failsafe(void)
{
	mav_flight_say("rc off");
}

static struct geo_point position(void)
{
	return mav_flight_truth().point;
}

static bool is_moving(void)
{
	return mav_flight_truth().speed > 0.2 || fabs(mav_flight_truth().climb) > 0.2;
}

/* The suite is for vehicles that can stand still, which leaves out the plane. */
int main(void)
{
	static const enum mavsim_firmware firmwares[] = { MAVSIM_COPTER, MAVSIM_PX4, MAVSIM_ROVER };
	int status = 0;

	for (size_t i = 0; i < ARRAY_LEN(firmwares); i++) {
		firmware = firmwares[i];

		const struct link_subject subject = {
			start,	   stop,      mav_flight_run,
			set_radio, take_over, enter_failsafe,
			position,  is_moving, firmware == MAVSIM_ROVER ? 200 : 600,
		};

		status |= conformance_run(__FILE__, &subject);
	}
	return status;
}

#include "test/system/broker/mavlink_flights.h"

int main(void)
{
	return mavlink_flights_run_plugins((struct mavlink_kind){ FIRMWARE_COPTER, .real = true });
}

#include "test/system/broker/mavlink_flights.h"

int main(void)
{
	return mavlink_flights_run_commands((struct mavlink_kind){ FIRMWARE_PLANE, .real = true });
}

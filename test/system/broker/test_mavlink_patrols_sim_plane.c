#include "test/system/broker/mavlink_flights.h"

int main(void)
{
	return mavlink_flights_run_patrols((struct mavlink_kind){ FIRMWARE_PLANE, .real = false });
}

#include "test/system/flight/commanded_flight.h"

int main(void)
{
	return commanded_patrol_run((struct aircraft_kind){ "plane", .real = true });
}

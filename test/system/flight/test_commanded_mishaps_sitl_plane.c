#include "test/system/flight/commanded_flight.h"

int main(void)
{
	return commanded_mishaps_run((struct aircraft_kind){ "plane", .real = true });
}

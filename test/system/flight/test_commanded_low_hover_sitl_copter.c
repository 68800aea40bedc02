#include "test/system/flight/commanded_flight.h"

int main(void)
{
	return commanded_low_hover_run((struct aircraft_kind){ "copter", .real = true });
}

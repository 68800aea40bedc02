#include "test/system/flight/observed_patrol.h"

int main(void)
{
	return observed_patrol_run((struct aircraft_kind){ "plane", .real = true });
}

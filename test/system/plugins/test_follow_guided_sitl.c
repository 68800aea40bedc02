#include "test/system/plugins/guided_follow.h"

START_TEST(follow_needs_the_pilots_modes)
{
	guided_follow_run((struct aircraft_kind){ "copter", true });
}

TEST_MAIN(300, ONCE(follow_needs_the_pilots_modes))

/* What must hold when north loses the centre in the middle of its work. */
#pragma once

#include "test/system/sites/sites_rig.h"

void outage_run(int64_t clock_offset_s, void (*begin)(void), void (*end)(void),
		bool south_is_spared);

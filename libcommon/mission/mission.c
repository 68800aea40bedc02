#include "libcommon/mission/mission.h"

#include <math.h>
#include <stdlib.h>

const char *const mission_datum_names[] = { "home", "sea", "ground", NULL };

struct mission_item mission_item_of(enum mission_action action)
{
	return (struct mission_item){
		.action = action, .point = { NAN, NAN }, .altitude = NAN, .speed = NAN
	};
}

bool mission_item_is_place(const struct mission_item *item)
{
	return item->action <= MISSION_LAND;
}

bool mission_append(struct mission *mission, struct mission_item item)
{
	size_t count = mission->count;

	if (count >= MISSION_MAX_ITEMS)
		return false;

	/* The list's room is always the next power of two, so it needs no member of its own. */
	if (!(count & (count - 1)))
		mission->items = xreallocarray(mission->items, count ? 2 * count : 1, sizeof(item));
	mission->items[mission->count++] = item;
	return true;
}

struct mission mission_copy(const struct mission *mission)
{
	struct mission copy = { 0 };

	for (size_t i = 0; i < mission->count; i++)
		mission_append(&copy, mission->items[i]);
	return copy;
}

void mission_clear(struct mission *mission)
{
	free(mission->items);
	*mission = (struct mission){ 0 };
}

#include "libcommon/geo/points.h"

#include "libcommon/geo/geo.h"

#include <string.h>

#define BLANKS " \t"

static bool take_number(const char **at, double *out)
{
	char word[40];

	*at += strspn(*at, BLANKS);

	size_t length = strspn(*at, "+-.0123456789eE");

	TEXT_SET(word, "%.*s", (int)length, *at);
	*at += length;
	return length < sizeof(word) && text_to_number(word, out);
}

static bool take_point(const char **at, struct geo_offset *out)
{
	if (!take_number(at, &out->north))
		return false;
	*at += strspn(*at, BLANKS);
	return *(*at)++ == ',' && take_number(at, &out->east) && strchr(POINTS_BETWEEN, **at);
}

const char *points_from_text(const char *text, json_t *pairs)
{
	text += text_bom_length(text, strlen(text));
	while (*(text += strspn(text, POINTS_BETWEEN))) {
		const char *start = text;
		struct geo_offset point;

		if (!take_point(&text, &point))
			return start;
		json_array_append_new(pairs, json_pack("[ff]", point.north, point.east));
	}
	return NULL;
}

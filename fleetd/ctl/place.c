#include "fleetd/ctl/place.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static char *join(char **operands, const char *between)
{
	char *text;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));

	for (size_t i = 0; operands[i]; i++)
		fprintf(out, "%s%s", i ? between : "", operands[i]);
	fclose(out);
	return text;
}

static json_t *parse(const struct ctl *ctl, const char *text, struct place_hints hints)
{
	struct error error;
	json_t *points = points_from_text(text, hints, &error);

	if (!points)
		usage_error(ctl->program, "%s", error.text);
	if (!json_array_size(points))
		usage_error(ctl->program, "give the route or place, such as 80,0 or 47.001,8.002");
	return points;
}

/* Takes over the text. A slip of typing is reported before the API is asked anything. */
static json_t *read_text(struct ctl *ctl, char *text, const char *vehicle, bool no_home)
{
	struct error error;

	if (!points_are_well_formed(text, &error))
		usage_error(ctl->program, "%s", error.text);

	json_t *views = !text[strspn(text, " ")] ? json_array()
			: vehicle ? json_pack("[o]", ctl_get(ctl, "/drones/%s", vehicle))
				  : ctl_get(ctl, "/drones");
	struct geo_point *known = xcalloc(json_array_size(views) + 1, sizeof(*known));
	struct place_hints hints = { known, .no_home = no_home };

	for (size_t i = 0; i < json_array_size(views); i++) {
		known[hints.vehicle_count] =
			point_from_json(json_object_get(json_array_get(views, i), "gps"));
		hints.vehicle_count += geo_is_valid(known[hints.vehicle_count]);
	}

	json_t *points = parse(ctl, text, hints);

	json_decref(views);
	free(known);
	free(text);
	return points;
}

json_t *place_read_all(struct ctl *ctl, char **operands, const char *vehicle)
{
	bool two_numbers = operands[0] && operands[1] && !operands[2] &&
			   !strchr(operands[0], ',') && !strchr(operands[1], ',');

	return read_text(ctl, join(operands, two_numbers ? "," : " "), vehicle, false);
}

json_t *place_read_one(struct ctl *ctl, char **operands, const char *vehicle)
{
	bool has_comma = operands[0][0] && operands[0][strlen(operands[0]) - 1] == ',';
	json_t *points = read_text(ctl, join(operands, has_comma ? "" : ","), vehicle, !vehicle);
	json_t *place = json_incref(json_array_get(points, 0));

	if (json_array_size(points) > 1)
		usage_error(ctl->program, "expected one place, not %zu", json_array_size(points));
	if (!vehicle && json_object_get(place, "north"))
		usage_error(ctl->program, "metres count from a home: add --origin VEHICLE");
	json_decref(points);
	return place;
}

struct geo_point place_home_of(struct ctl *ctl, const char *vehicle)
{
	json_t *view = ctl_get(ctl, "/drones/%s", vehicle);
	struct geo_point home = point_of_home(view);

	if (!geo_is_valid(home))
		ctl_fail(EXIT_FAILURE, "the home of %s is unknown", vehicle);
	json_decref(view);
	return home;
}

struct geo_point place_read_degrees(struct ctl *ctl, char **operands, const char *vehicle)
{
	json_t *place = place_read_one(ctl, operands, vehicle);
	struct geo_point point = point_from_json(place);

	if (json_object_get(place, "altitude"))
		usage_error(ctl->program, "this place takes no height");
	if (isnan(point.lat))
		point = geo_point_at(place_home_of(ctl, vehicle), offset_from_json(place));
	json_decref(place);
	return point;
}

void place_read_into(struct ctl *ctl, char **operands, const char *vehicle, json_t *args)
{
	json_t *place = place_read_one(ctl, operands, vehicle);

	if (json_object_get(place, "altitude") && json_object_get(args, "altitude"))
		usage_error(ctl->program, "give the height once, after @ or with --alt");
	json_object_update_new(args, place);
}

/* The verb for the geofence. */
#include "fleetd/ctl/screen.h"
#include "fleetd/ctl/verbs.h"
#include "libcommon/base/params.h"

#include <stdlib.h>

enum { MAX_FILE_BYTES = 256 << 10 };

static void print_vehicles(const json_t *answer)
{
	struct text_table *table = text_table_new("ll", "VEHICLE\tFENCE");
	const char *name;
	json_t *drone;

	json_object_foreach(json_object_get(answer, "drones"), name, drone) {
		const char *conflict = json_get_text(json_object_get(answer, "conflicts"), name);

		text_table_add(table, STYLE_PLAIN, "%s", name);
		if (*conflict)
			text_table_add(table, STYLE_RED, "applies, but in what is under way %s",
				       conflict);
		else if (json_get_bool(drone, "applies"))
			text_table_add(table, STYLE_GREEN, "applies");
		else
			text_table_add(table, STYLE_AMBER, "does not apply: its home is outside");
	}
	text_table_print(table);
}

static void print_fence(const json_t *answer)
{
	const json_t *fence = json_object_get(answer, "fence");

	if (!json_is_object(fence)) {
		puts("No geofence is set.");
		return;
	}
	screen_line(STYLE_PLAIN, "%zu points, %zu exclusion zones, ceiling %g m; set by %s at %s",
		    json_array_size(json_object_get(fence, "inclusion")),
		    json_array_size(json_object_get(fence, "exclusions")),
		    json_get_number(fence, "max_altitude_m"), json_get_text(fence, "by"),
		    json_get_text(fence, "updated"));
	print_vehicles(answer);
}

/* The file may also be what --json printed. */
static json_t *put_file(struct ctl *ctl, const char *path)
{
	struct error error;
	json_t *file = json_parse_file(path, MAX_FILE_BYTES, &error);

	if (!file)
		ctl_fail(EXIT_FAILURE, "%s", error.text);

	const json_t *inner = json_object_get(file, "fence"), *fence = inner ? inner : file;

	if (!params_member(fence, "inclusion"))
		ctl_fail(EXIT_FAILURE,
			 "%s has no fence, such as {\"inclusion\": [[lat, lon], ...]}", path);

	json_t *answer =
		ctl_call(ctl, &(struct fleet_request){ HTTP_PUT, "/geofence", .body = fence });

	json_decref(file);
	return answer;
}

int ctl_fence(struct ctl *ctl)
{
	enum { SHOW, SET, CLEAR };
	static const struct ctl_action actions[] = {
		{ "show", "nothing", 0, 0 },
		{ "set", "FILE", 1, 1 },
		{ "clear", "nothing", 0, 0 },
		{ 0 },
	};

	ctl_parse(ctl, NULL);

	int action = ctl_action(ctl, actions);

	ctl_show(ctl,
		 action == SET ? put_file(ctl, ctl->operands[1])
			       : ctl_send(ctl, action == CLEAR ? HTTP_DELETE : HTTP_GET, NULL,
					  "/geofence"),
		 print_fence);
	return EXIT_SUCCESS;
}

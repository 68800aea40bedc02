/* The verbs for cameras, snapshots and sightings. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/base/clock.h"
#include "libcommon/camera/protocol.h"

#include <stdlib.h>
#include <string.h>

static void print_cameras(const json_t *cameras)
{
	if (!json_array_size(cameras)) {
		screen_line(STYLE_PLAIN, "No cameras.");
		return;
	}

	struct text_table *table = text_table_new(
		"llrrlrl", "VEHICLE\tSOURCE\tDOWN\tACROSS\tDETECTOR\tSIGHTINGS\tTROUBLE");

	for (size_t i = 0; i < json_array_size(cameras); i++) {
		const json_t *camera = json_array_get(cameras, i);
		const json_t *mount = json_object_get(camera, "camera");
		bool detecting = json_get_bool(camera, "detecting");

		text_table_add(table, STYLE_BOLD, "%s", words_member(camera, "drone"));
		text_table_add(table, STYLE_PLAIN, "%s", words_member(camera, "source"));
		text_table_add(table, STYLE_PLAIN, "%g deg", json_get_number(mount, "pitch_deg"));
		text_table_add(table, STYLE_PLAIN, "%g deg", json_get_number(mount, "hfov_deg"));
		text_table_add(table, detecting ? STYLE_GREEN : STYLE_DIM,
			       detecting ? "running" : "silent");
		text_table_add(table, STYLE_PLAIN, "%g", json_get_number(camera, "sightings"));
		text_table_add(table, *json_get_text(camera, "error") ? STYLE_RED : STYLE_PLAIN,
			       "%s", words_member(camera, "error"));
	}
	text_table_print(table);
}

static void print_url(const json_t *access)
{
	screen_line(STYLE_PLAIN, "CAMERA_URL=%s", json_get_text(access, "url"));
}

static json_t *camera_access(struct ctl *ctl, const char *plugin)
{
	json_t *access = ctl_get(ctl, "/cameras/access/%s", plugin);

	json_object_set_new(access, "url", ctl_url(ctl, json_get_text(access, "path")));
	return access;
}

int ctl_cameras(struct ctl *ctl)
{
	const char *plugin = NULL;
	const struct flag flags[] = {
		{ "url-for", "PLUGIN", "print the secret CAMERA_URL for a DroneOS plugin",
		  flag_name, .target = &plugin },
		{ 0 },
	};

	ctl_parse(ctl, flags);
	if (plugin)
		ctl_show(ctl, camera_access(ctl, plugin), print_url);
	else
		ctl_show(ctl, ctl_get(ctl, "/cameras"), print_cameras);
	return EXIT_SUCCESS;
}

static struct words digits(int64_t value)
{
	return value ? words_number((double)value, 0, "") : (struct words){ "" };
}

int ctl_snapshot(struct ctl *ctl)
{
	int64_t width = 0, height = 0, quality = 0;
	const struct flag flags[] = {
		{ "width", "PIXELS", "at most this wide", flag_integer, &width, .min = 16,
		  .max = CAMERA_MAX_SIDE },
		{ "height", "PIXELS", "at most this high", flag_integer, &height, .min = 16,
		  .max = CAMERA_MAX_SIDE },
		{ "quality", "N", "of the JPEG", flag_integer, &quality, .min = 1, .max = 100 },
		{ 0 },
	};
	char path[160];

	ctl_parse(ctl, flags);
	TEXT_SET(path, "/drones/%s/snapshot?width=%s&height=%s&quality=%s",
		 ctl_vehicle(ctl, ctl->operands[0]), digits(width).text, digits(height).text,
		 digits(quality).text);

	const char *out = ctl->operands[1];

	if (strcmp(out, "-") == 0 && screen_is_live())
		usage_error(ctl->program, "a terminal cannot show a JPEG: name a file");

	json_t *jpeg = ctl_call(ctl, &(struct fleet_request){ HTTP_GET, path, .as_text = true });
	size_t length = json_string_length(jpeg);

	ctl_save(ctl, out, json_string_value(jpeg), length,
		 json_pack("{sI}", "bytes", (json_int_t)length),
		 words_number((double)length, 0, " bytes").text);
	json_decref(jpeg);
	return EXIT_SUCCESS;
}

static void print_sightings(const json_t *sightings)
{
	if (!json_array_size(sightings)) {
		screen_line(STYLE_PLAIN, "No sightings in the last ten minutes.");
		return;
	}

	struct text_table *table =
		text_table_new("llrrrlr", "SIGHTING\tLABEL\tSCORE\tNORTH\tEAST\tPLACE\tLAST SEEN");

	for (size_t i = 0; i < json_array_size(sightings); i++) {
		const json_t *sighting = json_array_get(sightings, i);
		double ago =
			(double)clock_wall_ms() / 1000 - json_get_number(sighting, "last_seen");

		text_table_add(table, STYLE_BOLD, "%s", words_member(sighting, "id"));
		text_table_add(table, STYLE_PLAIN, "%s", words_member(sighting, "label"));
		text_table_add(table, STYLE_PLAIN, "%.0f%%",
			       100 * json_get_number(sighting, "score"));
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_number(json_get_number(sighting, "north"), 0, " m").text);
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_number(json_get_number(sighting, "east"), 0, " m").text);
		text_table_add(table, STYLE_PLAIN, "%.6f,%.6f", json_get_number(sighting, "lat"),
			       json_get_number(sighting, "lon"));
		text_table_add(table, STYLE_PLAIN, "%s ago", words_duration(ago).text);
	}
	text_table_print(table);
}

int ctl_sightings(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);
	ctl_show(ctl,
		 ctl->operands[0]
			 ? ctl_get(ctl, "/drones/%s/sightings", ctl_vehicle(ctl, ctl->operands[0]))
			 : ctl_get(ctl, "/sightings"),
		 print_sightings);
	return EXIT_SUCCESS;
}

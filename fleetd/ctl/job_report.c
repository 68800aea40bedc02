/* `fleetctl job --report`: what a job's plugin recorded, and its photos. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/base/file.h"
#include "libcommon/bus/site.h"

#include <stdlib.h>

static void print_points(const json_t *points)
{
	struct text_table *table =
		text_table_new("rrrlrr", "POINT\tNORTH\tEAST\tSTATUS\tOFF BY\tPHOTO");

	for (size_t i = 0; i < json_array_size(points); i++) {
		const json_t *point = json_array_get(points, i);
		const json_t *target = json_object_get(point, "target");

		text_table_add(table, STYLE_PLAIN, "%zu", i + 1);
		text_table_add(table, STYLE_PLAIN, "%g", json_get_number(target, "north"));
		text_table_add(table, STYLE_PLAIN, "%g", json_get_number(target, "east"));
		text_table_add(table, STYLE_PLAIN, "%s", words_member(point, "status"));
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_number(json_get_number(point, "off_target_m"), 1, " m").text);
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_number(json_get_number(point, "photo"), 0, "").text);
	}
	text_table_print(table);
}

static void print_report(const json_t *report)
{
	const json_t *events = json_object_get(report, "events");
	const json_t *points = json_object_get(report, "points");
	const char *reason = json_get_text(report, "reason");

	screen_line(STYLE_BOLD, "%s on %s: %s%s%s", words_member(report, "plugin"),
		    words_member(report, "drone"), words_member(report, "status"),
		    *reason ? ", " : "", reason);
	screen_line(STYLE_PLAIN, "%s", words_member(report, "summary"));
	if (json_object_get(json_array_get(points, 0), "target"))
		print_points(points);
	for (size_t i = 0; i < json_array_size(events); i++) {
		screen_print(STYLE_DIM, "%s  ", words_member(json_array_get(events, i), "time"));
		screen_line(STYLE_PLAIN, "%s", words_member(json_array_get(events, i), "what"));
	}
}

/* A photo that is no longer kept is no reason to leave out the others. */
static int save_photos(struct ctl *ctl, const char *path, const json_t *photos, const char *folder)
{
	struct error error;
	size_t saved = 0;

	if (!file_make_folders(folder, &error))
		ctl_fail(EXIT_FAILURE, "%s", error.text);
	for (size_t i = 0; i < json_array_size(photos); i++) {
		int number = (int)json_get_integer(json_array_get(photos, i), "n");
		char *from = xasprintf("%s/photos/%d.jpg", path, number);
		char *to = xasprintf("%s/%d.jpg", folder, number);
		const struct fleet_request request = { HTTP_GET, from, .as_text = true };
		struct fleet_reply reply;

		if (fleet_client_call(ctl_api(ctl), &request, &reply))
			saved += ctl_write_output(to, json_string_value(reply.json),
						  json_string_length(reply.json));
		else
			ctl_note("photo %d: %s", number, reply.error.text);
		json_decref(reply.json);
		free(to);
		free(from);
	}
	ctl_note("saved %zu of %zu photos in %s", saved, json_array_size(photos), folder);
	return saved == json_array_size(photos) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int ctl_job_report(struct ctl *ctl, json_t *job, const char *photo_folder)
{
	if (json_is_null(job)) {
		char name[NAME_SIZE];
		const char *site = site_split_address(ctl->operands[0], name) ?: "";
		json_t *last = ctl_get(ctl, "/jobs?limit=1&drone=%s%s%s", name,
				       *site ? "&site=" : "", site);

		job = json_incref(json_array_get(last, 0));
		json_decref(last);
	}
	if (!job)
		ctl_fail(EXIT_FAILURE, "%s has had no job", ctl->operands[0]);

	const char *linked = json_get_text(json_object_get(job, "links"), "report");
	char *id = http_escape(*linked ? linked : json_get_text(job, "id"));
	char *path = xasprintf("/plugins/%s/reports/%s", json_get_text(job, "plugin"), id);
	json_t *report = ctl_get(ctl, "%s", path);
	int status = photo_folder ? save_photos(ctl, path, json_object_get(report, "photos"),
						photo_folder)
				  : EXIT_SUCCESS;

	ctl_show(ctl, report, print_report);
	json_decref(job);
	free(path);
	free(id);
	return status;
}

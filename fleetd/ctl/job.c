/* The verb for one job of any plugin. */
#include "fleetd/ctl/follow.h"
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static void add_members(struct text_table *table, json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		char *text = json_to_text(value);

		text_table_add_fact(table, key, STYLE_PLAIN,
				    json_is_string(value) ? json_string_value(value) : text);
		free(text);
	}
}

static void print_job(const json_t *job)
{
	static const char *const keys[] = { "reason",	"text",	   "drone", "plugin",
					    "operator", "started", "ended" };

	if (json_is_null(job)) {
		puts("No active job. 'fleetctl jobs' lists the ended ones.");
		return;
	}

	struct text_table *table = text_table_new("ll", NULL);
	enum style style;
	const char *state = words_job_state(job, &style);

	text_table_add_fact(table, "job", STYLE_PLAIN, words_member(job, "id"));
	text_table_add(table, STYLE_PLAIN, "state");
	text_table_add(table, style, "%s", state);
	text_table_add_fact(
		table, "progress", STYLE_PLAIN,
		words_number(floor(json_get_number(job, "progress") * 100), 0, "%").text);
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		text_table_add_fact(table, keys[i], STYLE_PLAIN, json_get_text(job, keys[i]));
	text_table_add_fact(table, "time", STYLE_PLAIN, words_job_duration(job).text);
	add_members(table, json_object_get(job, "args"));
	add_members(table, json_object_get(job, "links"));
	if (json_array_size(json_object_get(job, "flights")))
		text_table_add_fact(table, "flight logs", STYLE_PLAIN,
				    words_list(json_object_get(job, "flights")).text);
	text_table_print(table);
}

/* The job is shown without them if its vehicle's link is away. */
static void add_flights(struct ctl *ctl, json_t *job)
{
	struct error ignored;
	json_t *flights = ctl_try_get(ctl, &ignored, "/jobs/%s/flights", json_get_text(job, "id"));
	json_t *ids = json_array();

	for (size_t i = 0; i < json_array_size(flights); i++)
		json_array_append(ids, json_object_get(json_array_get(flights, i), "id"));
	json_object_set_new(job, "flights", ids);
	json_decref(flights);
}

/* An id starts with a digit, and a vehicle's name never does. */
static json_t *find_job(struct ctl *ctl, const char *operand)
{
	if (!isdigit((unsigned char)*operand))
		return ctl_get(ctl, "/drones/%s/job", ctl_vehicle(ctl, operand));

	char *id = http_escape(operand);
	json_t *job = ctl_get(ctl, "/jobs/%s", id);

	free(id);
	return job;
}

/* By its id, so that a newer job on the same vehicle is never the one that ends. */
static void stop_job(struct ctl *ctl, const json_t *job)
{
	json_t *ended =
		ctl_send(ctl, HTTP_DELETE, json_pack("{ss}", "id", json_get_text(job, "id")),
			 "/drones/%s/job", words_address(job).text);

	if (ctl->json)
		ctl_print_json(ended);
	else
		follow_print_end(ctl, ended);
	json_decref(ended);
}

int ctl_job(struct ctl *ctl)
{
	bool wait = false, stop = false, report = false;
	const char *photos = NULL;
	const struct flag flags[] = {
		{ "wait", NULL, "follow it; the exit status tells how it ended", .target = &wait },
		{ "stop", NULL, "end it; this does not bring the vehicle home", .target = &stop },
		{ "report", NULL, "show its plugin's report", .target = &report },
		{ "photos", "DIR", "the same, and save the photos there", flag_text,
		  .target = &photos },
		{ 0 },
	};

	ctl_parse(ctl, flags);
	if (wait && stop)
		usage_error(ctl->program, "give --wait or --stop, not both");
	if ((report || photos) && (wait || stop))
		usage_error(ctl->program, "a report goes with neither --wait nor --stop");

	json_t *job = find_job(ctl, ctl->operands[0]);

	if (report || photos)
		return ctl_job_report(ctl, job, photos);
	if (!wait && !stop && !ctl->json && json_is_object(job))
		add_flights(ctl, job);
	if ((wait || stop) && json_is_null(job))
		ctl_fail(EXIT_FAILURE, "%s has no active job", ctl->operands[0]);
	if (wait)
		return follow_job(ctl, job);
	if (stop) {
		stop_job(ctl, job);
		json_decref(job);
	} else {
		ctl_show(ctl, job, print_job);
	}
	return EXIT_SUCCESS;
}

/* The verbs that list jobs and the log, and sum them up. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "fleetd/store/query.h"
#include "libcommon/jobs/protocol.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { QUERY_SIZE = 512 };

static void add_filter(char query[QUERY_SIZE], const char *key, const char *value)
{
	if (!value)
		return;

	char *escaped = http_escape(value);
	size_t used = strlen(query);

	text_format(query + used, QUERY_SIZE - used, "&%s=%s", key, escaped);
	free(escaped);
}

struct span {
	const char *from, *to;
	int64_t before;
};

#define SPAN_FLAGS(span)                                                                        \
	{ "from", "TIME", "from this UTC date or time on", flag_text, .target = &(span).from }, \
	{                                                                                       \
		"to", "TIME", "before this UTC date or time", flag_text, .target = &(span).to   \
	}
#define BEFORE_FLAG(span)                                                                        \
	{                                                                                        \
		"before", "SEQ", "the page that follows this row", flag_integer, &(span).before, \
			.min = 1, .max = 0x1p53                                                  \
	}

static void add_span(char query[QUERY_SIZE], const struct span *span)
{
	char before[24];

	TEXT_SET(before, "%" PRId64, span->before);
	add_filter(query, "from", span->from);
	add_filter(query, "to", span->to);
	add_filter(query, "before", span->before ? before : NULL);
}

static void show_page(struct ctl *ctl, const char *path, int64_t limit, const char *query,
		      void (*print)(const json_t *page))
{
	json_t *page = ctl_get(ctl, "%s?limit=%" PRId64 "%s", path, limit, query);
	int64_t last = json_get_integer(json_array_get(page, (size_t)limit - 1), "seq");

	ctl_show(ctl, page, print);
	if (last && !ctl->json && screen_is_live())
		ctl_note("for older ones, add --before %" PRId64, last);
}

static void print_jobs(const json_t *jobs)
{
	if (!json_array_size(jobs)) {
		puts("No jobs.");
		return;
	}

	struct text_table *table =
		text_table_new("llllrll", "ID\tVEHICLE\tPLUGIN\tOPERATOR\tTIME\tRESULT\tDETAIL");

	for (size_t i = 0; i < json_array_size(jobs); i++) {
		const json_t *job = json_array_get(jobs, i);
		enum style style;
		const char *state = words_job_state(job, &style);

		text_table_add(table, STYLE_PLAIN, "%s", words_member(job, "id"));
		text_table_add(table, STYLE_PLAIN, "%s", words_member(job, "drone"));
		text_table_add(table, STYLE_PLAIN, "%s", words_member(job, "plugin"));
		text_table_add(table, STYLE_PLAIN, "%s", words_member(job, "operator"));
		text_table_add(table, STYLE_PLAIN, "%s", words_job_duration(job).text);
		text_table_add(table, style, "%s", state);
		text_table_add(
			table, STYLE_PLAIN, "%s",
			json_get_text(job, *json_get_text(job, "result") ? "reason" : "text"));
	}
	text_table_print(table);
}

static bool passes(const json_t *job, const char *key, const char *wanted)
{
	return !wanted || json_has_text(job, key, wanted);
}

static json_t *active_jobs(struct ctl *ctl, const char *vehicle, const char *plugin)
{
	json_t *by_vehicle = ctl_get(ctl, "/jobs/active"), *jobs = json_array(), *job;
	const char *name;

	json_object_foreach(by_vehicle, name, job) {
		if (passes(job, "drone", vehicle) && passes(job, "plugin", plugin))
			json_array_append(jobs, job);
	}
	json_decref(by_vehicle);
	return jobs;
}

int ctl_jobs(struct ctl *ctl)
{
	const char *vehicle = NULL, *plugin = NULL;
	int result = -1;
	int64_t limit = 0;
	bool active = false;
	struct span span = { 0 };
	const struct flag flags[] = {
		{ "active", NULL, "list the jobs that are running now", .target = &active },
		{ "drone", "VEHICLE", "only this vehicle's", flag_name, .target = &vehicle },
		{ "plugin", "ID", "only this plugin's", flag_name, .target = &plugin },
		{ "result", "RESULT", "only completed, stopped, failsafe or failed", flag_choice,
		  &result, .choices = job_result_names },
		SPAN_FLAGS(span),
		BEFORE_FLAG(span),
		{ "limit", "N", "how many ended jobs", flag_integer, &limit, "20", 1, 500,
		  .letter = 'n' },
		{ 0 },
	};
	char query[QUERY_SIZE] = "";

	ctl_parse(ctl, flags);
	if (active && result >= 0)
		usage_error(ctl->program, "an active job has no --result yet");
	add_span(query, &span);
	if (active && *query)
		usage_error(ctl->program, "--from, --to and --before are for ended jobs");
	add_filter(query, "drone", vehicle);
	add_filter(query, "plugin", plugin);
	add_filter(query, "result", result < 0 ? NULL : job_result_names[result]);
	if (active)
		ctl_show(ctl, active_jobs(ctl, vehicle, plugin), print_jobs);
	else
		show_page(ctl, "/jobs", limit, query, print_jobs);
	return EXIT_SUCCESS;
}

/* Oldest first, so that the newest stands next to the prompt. */
static void print_log(const json_t *entries)
{
	if (!json_array_size(entries)) {
		puts("No entries.");
		return;
	}

	struct text_table *table =
		text_table_new("llllll", "TIME\tOPERATOR\tVEHICLE\tACTION\tOK\tMESSAGE");

	for (size_t i = json_array_size(entries); i--;) {
		const json_t *entry = json_array_get(entries, i);
		bool ok = json_get_bool(entry, "ok");

		text_table_add(table, STYLE_DIM, "%s", words_member(entry, "time"));
		text_table_add(table, STYLE_PLAIN, "%s", words_operator(entry));
		text_table_add(table, STYLE_PLAIN, "%s", words_member(entry, "drone"));
		text_table_add(table, STYLE_PLAIN, "%s", words_member(entry, "command"));
		text_table_add(table, ok ? STYLE_GREEN : STYLE_RED, "%s", ok ? "yes" : "no");
		text_table_add(table, STYLE_PLAIN, "%s", json_get_text(entry, "message"));
	}
	text_table_print(table);
}

int ctl_log(struct ctl *ctl)
{
	const char *vehicle = NULL, *job = NULL;
	int64_t limit = 0;
	struct span span = { 0 };
	const struct flag flags[] = {
		{ "drone", "VEHICLE", "only this vehicle's", flag_name, .target = &vehicle },
		{ "job", "ID", "only this job's", flag_text, .target = &job },
		SPAN_FLAGS(span),
		BEFORE_FLAG(span),
		{ "limit", "N", "how many entries", flag_integer, &limit, "40", 1, 1000,
		  .letter = 'n' },
		{ 0 },
	};
	char query[QUERY_SIZE] = "";

	ctl_parse(ctl, flags);
	add_filter(query, "drone", vehicle);
	add_filter(query, "job", job);
	add_span(query, &span);
	show_page(ctl, "/log", limit, query, print_log);
	return EXIT_SUCCESS;
}

static void print_report(const json_t *rows)
{
	if (!json_array_size(rows)) {
		puts("No jobs.");
		return;
	}

	static const char *const groups[] = { "VEHICLE", "PLUGIN", "DAY" };
	int group = 0;
	char headings[80];

	while (group < REPORT_DAY &&
	       !json_object_get(json_array_get(rows, 0), report_group_names[group]))
		group++;
	TEXT_SET(headings, "%s\tJOBS\tCOMPLETED\tSTOPPED\tFAILSAFE\tFAILED\tTIME", groups[group]);

	struct text_table *table = text_table_new("lrrrrrr", headings);

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);

		text_table_add(table, STYLE_PLAIN, "%s",
			       words_member(row, report_group_names[group]));
		text_table_add(table, STYLE_PLAIN, "%" PRId64, json_get_integer(row, "jobs"));
		for (const char *const *result = job_result_names; *result; result++)
			text_table_add(table, STYLE_PLAIN, "%" PRId64,
				       json_get_integer(row, *result));
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_duration(json_get_number(row, "seconds")).text);
	}
	text_table_print(table);
}

int ctl_report(struct ctl *ctl)
{
	const char *vehicle = NULL, *plugin = NULL;
	struct span span = { 0 };
	const struct flag flags[] = {
		{ "drone", "VEHICLE", "only this vehicle's jobs", flag_name, .target = &vehicle },
		{ "plugin", "ID", "only this plugin's", flag_name, .target = &plugin },
		{ "from", "DATE", "from this UTC day on", flag_text, .target = &span.from },
		{ "to", "DATE", "before this UTC day", flag_text, .target = &span.to },
		{ 0 },
	};
	char query[QUERY_SIZE] = "";

	ctl_parse(ctl, flags);

	const char *group = ctl->operands[0] ? ctl->operands[0] : "vehicle";

	if (text_index(report_group_names, group) < 0)
		usage_error(ctl->program, "a report is by vehicle, plugin or day");
	add_filter(query, "drone", vehicle);
	add_filter(query, "plugin", plugin);
	add_span(query, &span);
	ctl_show(ctl, ctl_get(ctl, "/reports/%s?%s", group, query + !!*query), print_report);
	return EXIT_SUCCESS;
}

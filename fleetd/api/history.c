/* The ended jobs and the activity log. */
#include "fleetd/api/routes.h"
#include "fleetd/store/journal.h"
#include "fleetd/store/query.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/params.h"

#include <stdlib.h>

enum { DAY_MS = 86400000 };

#define PAGE_PARAMS                                                      \
	{ "drone", .type = PARAM_TEXT }, { "from", .type = PARAM_TEXT }, \
		{ "to", .type = PARAM_TEXT },                            \
	{                                                                \
		"before", PARAM_INTEGER, .min = 1, .max = 0x1p53         \
	}

static const struct param jobs_params[] = {
	PAGE_PARAMS,
	{ "plugin", .type = PARAM_TEXT },
	{ "result", .type = PARAM_TEXT },
	{ "started_from", .type = PARAM_TEXT },
	{ "started_to", .type = PARAM_TEXT },
	{ "limit", PARAM_INTEGER, .fallback = "50", .min = 1, .max = 500 },
	{ 0 },
};

static const struct param log_params[] = {
	PAGE_PARAMS,
	{ "job", .type = PARAM_TEXT },
	{ "operator", .type = PARAM_TEXT },
	{ "command", .type = PARAM_TEXT },
	{ "text", PARAM_TEXT, .max = 200 },
	{ "limit", PARAM_INTEGER, .fallback = "100", .min = 1, .max = 1000 },
	{ 0 },
};

static const char *text_or_null(const json_t *given, const char *name)
{
	return json_string_value(json_object_get(given, name));
}

static bool read_time(const json_t *given, const char *name, int64_t *out_ms, struct error *error)
{
	const char *text = text_or_null(given, name);

	return !text || (clock_parse(text, out_ms) && *out_ms > 0) ||
	       FAIL(error,
		    "%s must be a UTC time after 1970, like 2027-01-31 or 2027-01-31T12:00:00Z",
		    name);
}

static bool check_result(const char *result, struct error *error)
{
	return !result || text_index(job_result_names, result) >= 0 ||
	       FAIL(error, "result must be completed, stopped, failsafe or failed");
}

/* False if it has answered the request. */
static bool read_query(struct http_request *request, const struct param *params,
		       struct query *query)
{
	const json_t *given = http_checked_query(request, params);
	struct error error;

	if (!given)
		return false;
	*query = (struct query){
		.job_id = text_or_null(given, "job"),
		.vehicle = text_or_null(given, "drone"),
		.plugin = text_or_null(given, "plugin"),
		.result = text_or_null(given, "result"),
		.operator_name = text_or_null(given, "operator"),
		.command = text_or_null(given, "command"),
		.text = text_or_null(given, "text"),
		.before = json_get_integer(given, "before"),
		.limit = json_get_integer(given, "limit"),
		.scope = auth_scope(request),
	};
	if (read_time(given, "from", &query->from_ms, &error) &&
	    read_time(given, "to", &query->to_ms, &error) &&
	    read_time(given, "started_from", &query->started_from_ms, &error) &&
	    read_time(given, "started_to", &query->started_to_ms, &error) &&
	    check_result(query->result, &error))
		return true;
	http_reply_error(request, 422, "%s", error.text);
	return false;
}

static void reply_page(void *request, char *text, size_t length, const struct error *error)
{
	if (error) {
		http_reply_error(request, 503, "%s", error->text);
		return;
	}

	struct http_blob *blob = http_blob_new(text, length);

	http_reply_blob(request, 200, HTTP_JSON, blob);
	http_blob_release(blob);
}

/* A request that waits until fleet.db has all that clients have been shown. */
struct history_read {
	enum { READ_JOBS, READ_LOG, READ_REPORT } kind;
	struct db *db;
	struct http_request *request; /* owns the query's texts */
	struct query query;
	enum report_group group;
};

/* If the disk cannot take the newest entries, the older ones are still worth showing. */
static void on_history_stored(void *context, bool stored UNUSED)
{
	struct history_read *read = context;

	if (read->kind == READ_JOBS)
		query_jobs(read->db, &read->query, reply_page, read->request);
	else if (read->kind == READ_LOG)
		query_log(read->db, &read->query, reply_page, read->request);
	else
		query_report(read->db, read->group, &read->query, reply_page, read->request);
	free(read);
}

static void start_read(const struct fleetd *fleetd, struct history_read *read)
{
	read->db = fleetd->db;
	journal_wait(fleetd->journal, on_history_stored, xmemdup(read, sizeof(*read)));
}

void api_jobs(struct http_request *request, void *context)
{
	struct history_read read = { READ_JOBS, .request = request };

	if (read_query(request, jobs_params, &read.query))
		start_read(context, &read);
}

void api_log(struct http_request *request, void *context)
{
	struct history_read read = { READ_LOG, .request = request };

	if (read_query(request, log_params, &read.query))
		start_read(context, &read);
}

void api_report(struct http_request *request, void *context)
{
	static const struct param params[] = {
		{ "drone", .type = PARAM_TEXT },
		{ "plugin", .type = PARAM_TEXT },
		{ "from", .type = PARAM_TEXT },
		{ "to", .type = PARAM_TEXT },
		{ 0 },
	};
	int group = text_index(report_group_names, http_request_param(request, "by"));
	struct query query;

	if (group < 0) {
		http_reply_error(request, 404, "a report is by vehicle, plugin or day");
		return;
	}
	if (!read_query(request, params, &query))
		return;
	if (query.from_ms % DAY_MS || query.to_ms % DAY_MS)
		http_reply_error(request, 422, "a report counts whole days: from and to are dates");
	else
		start_read(context,
			   &(struct history_read){ READ_REPORT, NULL, request, query, group });
}

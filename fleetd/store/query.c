#include "fleetd/store/query.h"

#include "fleetd/store/rows.h"
#include "fleetd/store/schema.h"
#include "fleetd/store/scope.h"
#include "libcommon/base/clock.h"
#include "libcommon/jobs/protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { HOUR_MS = 3600000, FILTERS_MAX = 6 };

/* Where a page of jobs has these among its filters. */
enum { STARTED_FROM = 4, STARTED_TO };

struct filter {
	const char *condition; /* SQL, in which the first filter's value is ?5, the next ?6 */
	const char *index;     /* its part in an index's name; NULL if it has none */
	const char *value;     /* NULL if it is not asked for */
	bool one_job;	       /* so it needs no other index, and unlisted rows show too */
};

struct table_shape {
	const char *table;
	const char *columns;
	void (*write)(struct json_writer *out, sqlite3_stmt *row);
	const char *listed;  /* which rows a page without a job's id has */
	const char *indexed; /* the index that finds those */
};

struct page {
	const struct table_shape *shape;
	struct filter filters[FILTERS_MAX]; /* the job's id first */
	int64_t from_ms, to_ms, before, limit;
	bool by_start;
	char scope[SCOPE_SIZE];
	char *text;
	size_t length;
	query_done *done;
	void *context;
};

static void write_job(struct json_writer *out, sqlite3_stmt *row)
{
	row_write_job(out, NULL, row, 0);
}

static void write_entry(struct json_writer *out, sqlite3_stmt *row)
{
	json_begin_object(out, NULL);
	row_write_entry_members(out, row);
	json_end_object(out);
}

static const struct table_shape jobs = { "job", ROW_JOB_COLUMNS, write_job, "true", "NOT INDEXED" };

/* As rows.c shows it. */
#define SHOWN_OPERATOR "iif(operator = '" OPERATOR_VEHICLE "', 'px4', operator)"

static const struct table_shape activity = {
	"activity", ROW_ENTRY_COLUMNS, write_entry, SCHEMA_LISTED, "INDEXED BY activity_listed",
};

/* Each set of filters has an index that is named after it. */
static void name_index(FILE *out, const struct page *page)
{
	bool any = false;

	for (const struct filter *f = page->filters; f < page->filters + FILTERS_MAX; f++) {
		if (!f->value || !f->index)
			continue;
		if (!any)
			fprintf(out, "INDEXED BY %s_by", page->shape->table);
		fprintf(out, "_%s", f->index);
		any = true;
		if (f->one_job)
			break;
	}
	if (!any)
		fputs(page->shape->indexed, out);
}

/* For free(). */
static char *page_sql(const struct page *page)
{
	char *sql;
	size_t length;
	FILE *out = must(open_memstream(&sql, &length));

	fprintf(out, "SELECT %s FROM %s ", page->shape->columns, page->shape->table);
	name_index(out, page);
	fprintf(out, " WHERE %s AND seq BETWEEN ?1 AND ?2 AND time_ms >= ?3 AND time_ms < ?4",
		page->filters[0].value ? "true" : page->shape->listed);
	for (size_t i = 0; i < FILTERS_MAX; i++)
		if (page->filters[i].value)
			fprintf(out, " AND %s", page->filters[i].condition);
	fputs(" AND " SCOPE_SQL("?12", "site"), out);
	fprintf(out, " ORDER BY seq DESC LIMIT ?%d", FILTERS_MAX + 5);
	fclose(out);
	return sql;
}

/* Narrows a span of seq to the hours that the page's span of time touches. */
static void narrow_by_time(struct db_session *session, const struct page *page, int64_t *first,
			   int64_t *last)
{
	sqlite3_stmt *row = db_query(
		session,
		"SELECT min(first_seq), max(last_seq) FROM activity_hour WHERE hour "
		"BETWEEN ? AND ?",
		DB_VALUES(DB_INT(page->from_ms / HOUR_MS), DB_INT((page->to_ms - 1) / HOUR_MS)));

	if (!db_next(session, row))
		return;
	*first = sqlite3_column_int64(row, 0);
	if (sqlite3_column_int64(row, 1) < *last)
		*last = sqlite3_column_int64(row, 1);
}

/* Narrows a span of seq to the jobs that started in the page's span of start times. */
static void narrow_by_start(struct db_session *session, const struct page *page, int64_t *first,
			    int64_t *last)
{
	sqlite3_stmt *row =
		db_query(session,
			 "SELECT min(seq), max(seq) FROM job INDEXED BY job_by_start"
			 " WHERE started >= ? AND started < ?",
			 DB_VALUES(DB_TEXT(page->filters[STARTED_FROM].value ?: ""),
				   DB_TEXT(page->filters[STARTED_TO].value ?: "never")));

	if (!db_next(session, row))
		return;
	*first = MAX(*first, sqlite3_column_int64(row, 0));
	*last = MIN(*last, sqlite3_column_int64(row, 1));
}

static void read_page(struct db_session *session, void *context)
{
	struct page *page = context;
	const struct filter *filters = page->filters;
	int64_t first = 0, last = page->before - 1;
	char *sql = page_sql(page);
	struct json_writer out = { 0 };

	if (page->from_ms || page->to_ms != INT64_MAX)
		narrow_by_time(session, page, &first, &last);
	if (page->by_start)
		narrow_by_start(session, page, &first, &last);

	sqlite3_stmt *row = db_query(session, sql,
				     DB_VALUES(DB_INT(first), DB_INT(last), DB_INT(page->from_ms),
					       DB_INT(page->to_ms), DB_TEXT(filters[0].value),
					       DB_TEXT(filters[1].value), DB_TEXT(filters[2].value),
					       DB_TEXT(filters[3].value), DB_TEXT(filters[4].value),
					       DB_TEXT(filters[5].value), DB_INT(page->limit),
					       DB_TEXT(page->scope)));

	json_begin_array(&out, NULL);
	while (db_next(session, row))
		page->shape->write(&out, row);
	json_end_array(&out);
	page->text = json_writer_finish(&out);
	page->length = out.length;
	free(sql);
}

static void finish_page(void *context, const struct error *error)
{
	struct page *page = context;

	if (error) {
		free(page->text);
		page->done(page->context, NULL, 0, error);
	} else {
		page->done(page->context, page->text, page->length, NULL);
	}
	for (size_t i = 0; i < FILTERS_MAX; i++)
		free((char *)page->filters[i].value);
	free(page);
}

static void start_page(struct db *db, const struct query *query, const struct page *filled)
{
	struct page *page = xmemdup(filled, sizeof(*filled));
	struct error error;

	for (struct filter *filter = page->filters; filter < page->filters + FILTERS_MAX; filter++)
		filter->value = filter->value ? xstrdup(filter->value) : NULL;
	TEXT_SET(page->scope, "%s", query->scope ?: "");
	page->from_ms = query->from_ms;
	page->to_ms = query->to_ms ? query->to_ms : INT64_MAX;
	page->before = query->before ? query->before : INT64_MAX;
	page->limit = query->limit ? query->limit : INT64_MAX;
	if (!db_read(db, read_page, finish_page, page, &error))
		finish_page(page, &error);
}

/* A time without its Z, which sorts before every stored time in that second. NULL for 0. */
static const char *time_bound(int64_t time_ms, char out[CLOCK_TEXT_SIZE])
{
	clock_format(time_ms, out);
	out[strcspn(out, "Z")] = '\0';
	return time_ms ? out : NULL;
}

void query_jobs(struct db *db, const struct query *query, query_done *done, void *context)
{
	char from[CLOCK_TEXT_SIZE], to[CLOCK_TEXT_SIZE];
	const struct page page = {
		&jobs,
		{
			{ "id = ?5", "id", query->job_id, true },
			{ "vehicle = ?6", "vehicle", .value = query->vehicle },
			{ "plugin = ?7", "plugin", .value = query->plugin },
			{ "result = ?8", "result", .value = query->result },
			[STARTED_FROM] = { "started >= ?9",
					   .value = time_bound(query->started_from_ms, from) },
			[STARTED_TO] = { "started < ?10",
					 .value = time_bound(query->started_to_ms, to) },
		},
		.by_start = query->started_from_ms || query->started_to_ms,
		.done = done,
		.context = context,
	};

	start_page(db, query, &page);
}

void query_log(struct db *db, const struct query *query, query_done *done, void *context)
{
	const struct page page = {
		&activity,
		{
			{ "job_id = ?5", "job", query->job_id, true },
			{ "vehicle = ?6", "vehicle", .value = query->vehicle },
			{ SHOWN_OPERATOR " = lower(?7)", .value = query->operator_name },
			{ "instr(command, lower(?8))", .value = query->command },
			{ "instr(lower(message || ' ' || args || ' ' || ifnull(job_id, '')), "
			  "lower(?9))",
			  .value = query->text },
		},
		.done = done,
		.context = context,
	};

	start_page(db, query, &page);
}

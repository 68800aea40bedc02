/* The requests that read jobd.db: pages of the journal, and a job's large arguments. */
#include "jobd/service/internal.h"

#include <stdlib.h>
#include <string.h>

struct page_request {
	struct service *service;
	struct bus_call *call;
	struct page page;
};

static void read_page(struct db_session *session, void *context)
{
	struct page_request *reading = context;

	store_read(session, &reading->page);
}

static void on_page(void *context, const struct error *error)
{
	struct page_request *reading = context;
	const struct page *page = &reading->page;

	if (error) {
		reply_now(reading->service, reading->call, REFUSAL_UNAVAILABLE, error->text, NULL);
	} else {
		/* The entries are stored as text, and go out as that without being parsed. */
		struct json_writer out = { 0 };

		json_begin_object(&out, NULL);
		json_write_bool(&out, "ok", true);
		json_write_text(&out, "message", "");
		json_write_text(&out, "journal", reading->service->journal);
		json_write_integer(&out, "number", page->last);
		json_write_integer(&out, "first", page->first);
		json_write_integer(&out, "acknowledged", page->acknowledged);
		json_write_raw(&out, "entries", page->entries, strlen(page->entries));
		json_end_object(&out);
		bus_answer(reading->call, out.text, out.length);
		free(out.text);
	}
	free(page->entries);
	free(reading);
}

void journal_serve_read(struct service *service, struct bus_call *call,
			const struct jobs_request *request)
{
	int64_t limit = request->limit;
	struct error error;
	struct page_request *reading = NEW(struct page_request);

	reading->service = service;
	reading->call = call;
	reading->page.after = request->after;
	reading->page.reader = request->reader;
	reading->page.limit = limit > 0 && limit < JOURNAL_READ_MAX ? limit : JOURNAL_READ_MAX;
	if (!db_read(service->db, read_page, on_page, reading, &error))
		on_page(reading, &error);
}

void journal_serve_acknowledge(struct service *service, struct bus_call *call,
			       const struct jobs_request *request)
{
	const char *reader = request->reader;
	const char *trouble = commit_problem(service);
	int64_t number = request->number;

	if (!*reader || strlen(reader) >= BUS_NAME_SIZE) {
		reply_now(service, call, REFUSAL_INVALID, "reader must have 1 to 63 bytes", NULL);
	} else if (number < 0 || number > journal_last_number(service)) {
		reply_now(service, call, REFUSAL_INVALID, "the journal has no such number", NULL);
	} else if (trouble) {
		reply_now(service, call, REFUSAL_UNAVAILABLE, trouble, NULL);
	} else if (!number) {
		/* A reader that registers relies on nothing being deleted from now on. */
		commit_change(service, CHANGE_READER, number, reader, NULL);
		reply_after_commit(service, call, REFUSAL_NONE, "", NULL);
	} else {
		/* If it is lost, jobd only keeps some entries for longer. */
		commit_change_later(service, CHANGE_READER, number, reader);
		reply_now(service, call, REFUSAL_NONE, "", NULL);
	}
}

struct args_request {
	struct bus_call *call; /* owns the id */
	const char *job;
	char *args;
};

static void read_args(struct db_session *session, void *context)
{
	struct args_request *reading = context;

	reading->args = store_read_job_args(session, reading->job);
}

/* The bare text, so that neither side's loop has to parse it. */
static void on_args(void *context, const struct error *error UNUSED)
{
	struct args_request *reading = context;
	const char *text = reading->args ?: "null";

	bus_answer(reading->call, text, strlen(text));
	free(reading->args);
	free(reading);
}

void journal_serve_job_args(struct service *service, struct bus_call *call,
			    const struct jobs_request *request)
{
	struct args_request *reading = NEW(struct args_request);
	struct error error;

	*reading = (struct args_request){ call, .job = request->job };
	if (!db_read(service->db, read_args, on_args, reading, &error))
		on_args(reading, &error);
}

/* Looks up an ended job for the routes that take a job's id. */
#include "fleetd/api/ended_job.h"

#include "fleetd/api/auth.h"
#include "fleetd/fleet/fleet.h"
#include "fleetd/store/journal.h"
#include "fleetd/store/query.h"

#include <stdlib.h>

struct search {
	struct fleetd *fleetd;
	struct http_request *request;
	char *id;
	ended_job_found *found;
	const char *doubt; /* why it may exist though fleet.db lacks it, or NULL */
};

static void on_rows(void *context, char *text, size_t length, const struct error *error)
{
	struct search *search = context;
	json_t *jobs = error ? NULL : json_loadb(text, length, 0, NULL);

	if (error)
		http_reply_error(search->request, 503, "%s", error->text);
	else if (json_array_size(jobs))
		search->found(search->fleetd, search->request, json_array_get(jobs, 0));
	else if (search->doubt)
		http_reply_error(search->request, 503, "no ended job has this id, %s",
				 search->doubt);
	else
		http_reply_error(search->request, 404, "no job has this id");
	json_decref(jobs);
	free(text);
	free(search->id);
	free(search);
}

static void on_history_stored(void *context, bool stored)
{
	struct search *search = context;
	const struct query query = { .job_id = search->id,
				     .limit = 1,
				     .scope = auth_scope(search->request) };

	if (!stored && !search->doubt)
		search->doubt = "but the newest history is not stored yet";
	query_jobs(search->fleetd->db, &query, on_rows, search);
}

void ended_job_find(struct fleetd *fleetd, struct http_request *request, const char *id,
		    ended_job_found *found)
{
	json_t *job = history_unstored_job(fleetd->history, id);

	if (job && scope_has(auth_scope(request), json_get_text(job, "site"))) {
		found(fleetd, request, job);
		return;
	}

	struct search *search = NEW(struct search);

	*search = (struct search){ fleetd, request, xstrdup(id), .found = found };
	if (!fleet_knows_jobs(fleetd->fleet))
		search->doubt = "and the active jobs are unknown: jobd is away";
	journal_wait(fleetd->journal, on_history_stored, search);
}

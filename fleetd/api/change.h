/* An admin's change to the operators or the plugins. Changes run one at a time, so what a check saw
 * still holds at the commit; and each takes effect only once it is stored with its log entry. */
#pragma once

#include "fleetd/api/routes.h"
#include "libcommon/db/db.h"

#include <sys/queue.h>

struct change;

struct change_kind {
	const char *action; /* its name in the log */
	/* Fills in the change and returns 200, or else the status of a refusal with its cause. */
	int (*check)(struct change *change, struct error *error);
	db_work *store; /* its context is the change */
	/* After the commit. It leads to change_answer(), at once or later. */
	void (*apply)(struct change *change);
	void (*abandon)(struct change *change); /* if the commit failed; may be NULL */
};

struct change {
	struct fleetd *fleetd;
	struct http_request *request;
	const struct change_kind *kind;
	char by[NAME_SIZE];

	/* Set by the kind. */
	struct caller subject;
	struct token token; /* its text is empty if none is issued */
	json_t *manifest, *reply;
	char message[128]; /* for the log */
	bool keeps_sites;  /* so only its vehicles elsewhere are released */
	size_t awaited;

	STAILQ_ENTRY(change) queued;
};

void change_begin(struct fleetd *fleetd, struct http_request *request,
		  const struct change_kind *kind);

/* Answers with `reply`, and frees the change. */
void change_answer(struct change *change);

/* Releases each vehicle that the subject holds, and then answers. */
void change_release_and_answer(struct change *change);

/* Stores the subject with the new token, in place of the token that it had. */
db_work change_store_operator;

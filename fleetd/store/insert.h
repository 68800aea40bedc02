/* The SQL that adds entries to fleet.db. These run on the database's writing thread. */
#pragma once

#include "fleetd/store/history.h"

/* The highest seq that was ever stored. */
int64_t insert_last_seq(struct db_session *session);

/* Adds the entry, and the job that it ends. `journal` is NULL for fleetd's own entries. */
void insert_entry(struct db_session *session, const json_t *entry, const char *journal,
		  int64_t seq);

bool insert_has_entry(struct db_session *session, const json_t *entry, const char *journal);

/* The number up to which a journal is stored. */
int64_t insert_journal_number(struct db_session *session, const char *journal);
void insert_journal_mark(struct db_session *session, const char *journal, const char *arbiter,
			 struct journal_mark mark);

/* The accounts: listing, adding and removing them, and changing a role or a token. */
#include "fleetd/api/change.h"
#include "libcommon/base/params.h"

#include <stdlib.h>
#include <string.h>

struct listing {
	struct http_request *request;
	json_t *list;
};

static void read_stored(struct db_session *session, void *context)
{
	const struct listing *listing = context;
	sqlite3_stmt *row = db_query(
		session,
		"SELECT json_patch('{}', json_object('name', name, 'role', role,"
		" 'source', iif(plugin IS NULL, 'account', 'plugin'), 'plugin', plugin,"
		" 'created', created, 'by', created_by, 'token_issued', token_issued)), sites "
		"FROM operator",
		NULL);

	while (db_next(session, row)) {
		json_t *described = json_loads(db_column_text(row, 0), 0, NULL);

		if (*db_column_text(row, 1))
			json_object_set_new(described, "sites",
					    scope_to_json(db_column_text(row, 1)));
		json_array_append_new(listing->list, described);
	}
}

static void on_listed(void *context, const struct error *error)
{
	struct listing *listing = context;

	json_sort_by_text(listing->list, "name");
	if (error)
		http_reply_error(listing->request, 503, "%s", error->text);
	else
		http_reply_json(listing->request, 200, json_incref(listing->list));
	json_decref(listing->list);
	free(listing);
}

void api_operators(struct http_request *request, void *context)
{
	const struct fleetd *fleetd = context;
	struct listing *listing = NEW(struct listing);
	struct error error;

	*listing = (struct listing){ request, json_array() };
	tokens_describe_files(fleetd->tokens, listing->list);
	if (!db_read(fleetd->db, read_stored, on_listed, listing, &error))
		on_listed(listing, &error);
}

/* A misspelt `role` or `sites` would grant more than was meant, so what is unknown is refused. */
static const json_t *read_body(const struct change *change, struct error *error)
{
	static const struct param table[] = {
		{ "name", .type = PARAM_TEXT },
		{ "role", .type = PARAM_TEXT },
		{ "sites", .type = PARAM_ARRAY },
		{ 0 },
	};
	const json_t *body = http_request_json(change->request, error);
	json_t *checked = body ? params_check(table, body, PARAMS_REFUSE_UNKNOWN, error) : NULL;

	if (!checked)
		return NULL;
	json_decref(checked);
	return body;
}

static bool read_role(const json_t *given, struct change *change, struct error *error)
{
	int role = text_index(caller_role_names, json_string_value(given));

	if (role < CALLER_VIEWER || role > CALLER_ADMIN)
		return FAIL(error, "role must be viewer, pilot or admin");
	change->subject.role = role;
	return true;
}

/* The one that the path names. */
static bool find_account(struct change *change, struct error *error)
{
	const char *name = http_request_param(change->request, "name");
	const struct caller *account = tokens_find_stored(change->fleetd->tokens, name);

	if (!account || account->role == CALLER_PLUGIN)
		return FAIL(error, "no account is named %.40s", name);
	change->subject = *account;
	return true;
}

static json_t *name_and_role(const struct caller *account)
{
	return json_pack("{ss ss so*}", "name", account->name, "role",
			 caller_role_names[account->role], "sites", scope_to_json(account->sites));
}

static void admit(struct change *change)
{
	tokens_admit(change->fleetd->tokens, &change->subject, change->token.hash);
	change->reply = name_and_role(&change->subject);
	change_answer(change);
}

static int check_addition(struct change *change, struct error *error)
{
	const json_t *body = read_body(change, error);
	const json_t *role = params_member(body, "role");
	const char *name = json_string_value(params_member(body, "name")) ?: "";

	change->subject.role = CALLER_PILOT;
	if (!body || !tokens_name_is_free(change->fleetd->tokens, name, "", error) ||
	    (role && !json_is_null(role) && !read_role(role, change, error)) ||
	    !scope_from_json(params_member(body, "sites"), change->subject.sites, error))
		return 422;
	TEXT_SET(change->subject.name, "%s", name);
	TEXT_SET(change->message, "added %s as %s", name, caller_role_names[change->subject.role]);
	change->token = token_new(change->subject.role);
	return 200;
}

void api_add_operator(struct http_request *request, void *context)
{
	static const struct change_kind kind = { "operator_add", check_addition,
						 change_store_operator, .apply = admit };

	change_begin(context, request, &kind);
}

static int check_new_token(struct change *change, struct error *error)
{
	if (!find_account(change, error))
		return 404;
	TEXT_SET(change->message, "gave %s a new token", change->subject.name);
	change->token = token_new(change->subject.role);
	return 200;
}

void api_operator_token(struct http_request *request, void *context)
{
	static const struct change_kind kind = { "operator_token", check_new_token,
						 change_store_operator, .apply = admit };

	change_begin(context, request, &kind);
}

static int check_role(struct change *change, struct error *error)
{
	const struct caller *subject = &change->subject;

	if (!find_account(change, error))
		return 404;

	const json_t *body = read_body(change, error);
	const json_t *role = params_member(body, "role"), *sites = params_member(body, "sites");

	if (!body || ((role || !sites) && !read_role(role, change, error)) ||
	    (sites && !scope_from_json(sites, change->subject.sites, error)))
		return 422;
	if (*subject->sites && strcmp(subject->name, change->by) == 0) {
		error_set(error, "you cannot limit yourself to sites");
		return 409;
	}
	if (subject->role != CALLER_ADMIN && strcmp(subject->name, change->by) == 0) {
		error_set(error, "you cannot take the role admin from yourself");
		return 409;
	}
	TEXT_SET(change->message, "%s is now %s%s%s", subject->name,
		 caller_role_names[subject->role], *subject->sites ? " at " : "", subject->sites);
	return 200;
}

static void store_role(struct db_session *session, void *context)
{
	const struct caller *subject = &((struct change *)context)->subject;

	db_run(session, "UPDATE operator SET role = ?, sites = ? WHERE name = ?",
	       DB_VALUES(DB_TEXT(caller_role_names[subject->role]), DB_TEXT(subject->sites),
			 DB_TEXT(subject->name)));
}

static void apply_role(struct change *change)
{
	tokens_update(change->fleetd->tokens, &change->subject);
	change->reply = name_and_role(&change->subject);
	change->keeps_sites = change->subject.role != CALLER_VIEWER;
	change_release_and_answer(change);
}

void api_operator_role(struct http_request *request, void *context)
{
	static const struct change_kind kind = { "operator_role", check_role, store_role,
						 .apply = apply_role };

	change_begin(context, request, &kind);
}

static int check_removal(struct change *change, struct error *error)
{
	if (!find_account(change, error))
		return 404;
	if (strcmp(change->subject.name, change->by) == 0) {
		error_set(error, "you cannot remove yourself");
		return 409;
	}
	TEXT_SET(change->message, "removed %s", change->subject.name);
	return 200;
}

static void store_removal(struct db_session *session, void *context)
{
	db_run(session, "DELETE FROM operator WHERE name = ?",
	       DB_VALUES(DB_TEXT(((struct change *)context)->subject.name)));
}

static void apply_removal(struct change *change)
{
	tokens_revoke(change->fleetd->tokens, change->subject.name);
	change->reply = json_pack("{ss}", "removed", change->subject.name);
	change_release_and_answer(change);
}

void api_remove_operator(struct http_request *request, void *context)
{
	static const struct change_kind kind = { "operator_remove", check_removal, store_removal,
						 .apply = apply_removal };

	change_begin(context, request, &kind);
}

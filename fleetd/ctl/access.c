/* The verbs for operators and plugins. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "fleetd/store/scope.h"

#include <stdlib.h>
#include <string.h>

enum { MANIFEST_MAX_BYTES = 64 << 10 };

static void print_me(const json_t *me)
{
	screen_line(STYLE_PLAIN, "%s (%s)", words_member(me, "operator"), words_member(me, "role"));
}

int ctl_me(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);
	ctl_show(ctl, ctl_get(ctl, "/me"), print_me);
	return EXIT_SUCCESS;
}

static void print_members(const json_t *list, const char *headings, const char *const *keys)
{
	struct text_table *table = text_table_new("llllll", headings);

	for (size_t i = 0; i < json_array_size(list); i++)
		for (const char *const *key = keys; *key; key++)
			text_table_add(table, STYLE_PLAIN, "%s",
				       words_member(json_array_get(list, i), *key));
	text_table_print(table);
}

/* Null if there is no list. */
static json_t *sites_text(const json_t *sites)
{
	char scope[SCOPE_SIZE];
	struct error ignored;

	return scope_from_json(sites, scope, &ignored) && *scope ? json_string(scope) : json_null();
}

/* From names with commas between; "all" is no limit. */
static json_t *sites_list(const char *text)
{
	json_t *list = strcmp(text, "all") == 0 ? json_null() : json_array();
	char *copy = xstrdup(text);

	for (char *rest = copy; json_is_array(list) && rest;)
		json_array_append_new(list, json_foreign_text(strsep(&rest, ",")));
	free(copy);
	return list;
}

static void print_operators(const json_t *list)
{
	static const char *const keys[] = { "name", "role",	    "source", "plugin",
					    "by",   "token_issued", "at",     NULL };
	json_t *account;
	size_t i;

	json_array_foreach(list, i, account)
		json_object_set_new(account, "at", sites_text(json_object_get(account, "sites")));
	print_members(list, "NAME\tROLE\tSOURCE\tPLUGIN\tADDED BY\tTOKEN ISSUED\tSITES", keys);
}

/* Alone on standard output, so that it can go straight into a file. */
static void print_token(const json_t *answer, const char *name)
{
	if (!*json_get_text(answer, "token"))
		return;
	ctl_note("the token of %s is shown only this once", name);
	screen_line(STYLE_PLAIN, "%s", json_get_text(answer, "token"));
}

static void print_account(const json_t *account)
{
	const char *name = words_member(account, "name");
	json_t *sites = sites_text(json_object_get(account, "sites"));

	ctl_note("%s has the role %s%s%s", name, words_member(account, "role"),
		 json_is_string(sites) ? " at " : "", json_string_value(sites) ?: "");
	json_decref(sites);
	print_token(account, name);
}

int ctl_operators(struct ctl *ctl)
{
	enum { LIST, ADD, ROLE, SITES, TOKEN, REMOVE };
	static const struct ctl_action actions[] = {
		{ "list", "nothing", 0, 0 },
		{ "add", "NAME", 1, 1 },
		{ "role", "NAME ROLE", 2, 2 },
		{ "sites", "NAME SITE,SITE or NAME all", 2, 2 },
		{ "token", "NAME", 1, 1 },
		{ "remove", "NAME", 1, 1 },
		{ 0 },
	};
	static const char *const roles[] = { "viewer", "pilot", "admin", NULL };
	const char *sites = NULL;
	int role = -1;
	const struct flag flags[] = {
		{ "role", "ROLE", "with add: viewer, pilot (the default) or admin", flag_choice,
		  &role, .choices = roles },
		{ "sites", "SITE,SITE", "with add: limit it to these sites", flag_text,
		  .target = &sites },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	int action = ctl_action(ctl, actions);
	const char *name = action == LIST ? NULL : ctl_name(ctl, "operator", ctl->operands[1]);
	json_t *answer;

	if (ctl->site)
		usage_error(ctl->program, "an account is limited with --sites, not --site");
	if ((role >= 0 || sites) && action != ADD)
		usage_error(ctl->program, "%s goes with add", sites ? "--sites" : "--role");
	if (action == LIST)
		answer = ctl_get(ctl, "/operators");
	else if (action == ADD)
		answer = ctl_send(ctl, HTTP_POST,
				  json_pack("{ss ss* so*}", "name", name, "role",
					    role < 0 ? NULL : roles[role], "sites",
					    sites ? sites_list(sites) : NULL),
				  "/operators");
	else if (action == ROLE)
		answer = ctl_send(ctl, HTTP_PATCH,
				  json_pack("{so}", "role", json_foreign_text(ctl->operands[2])),
				  "/operators/%s", name);
	else if (action == SITES)
		answer = ctl_send(ctl, HTTP_PATCH,
				  json_pack("{so}", "sites", sites_list(ctl->operands[2])),
				  "/operators/%s", name);
	else if (action == TOKEN)
		answer = ctl_send(ctl, HTTP_POST, NULL, "/operators/%s/token", name);
	else
		answer = ctl_send(ctl, HTTP_DELETE, NULL, "/operators/%s", name);
	ctl_show(ctl, answer,
		 action == LIST	    ? print_operators
		 : action == REMOVE ? words_print_removed
				    : print_account);
	return EXIT_SUCCESS;
}

static void print_plugins(const json_t *list)
{
	static const char *const keys[] = { "id",      "version",     "source", "operator",
					    "address", "description", NULL };
	json_t *plugin;
	size_t i;

	json_array_foreach(list, i, plugin)
		json_object_set_new(
			plugin, "address",
			json_string(json_get_bool(plugin, "available") ? "known" : "unknown"));
	print_members(list, "ID\tVERSION\tSOURCE\tOPERATOR\tADDRESS\tDESCRIPTION", keys);
}

static void print_installed(const json_t *answer)
{
	const char *id = words_member(json_object_get(answer, "plugin"), "id");
	json_t *name;
	size_t i;

	json_array_foreach(json_object_get(answer, "ignored"), i, name)
		ctl_note("'%.40s' is no known member of a manifest, and has no effect",
			 json_string_value(name));
	ctl_note("%s %s%s", json_get_bool(answer, "created") ? "installed" : "updated", id,
		 json_get_bool(answer, "reachable") ? "" : "; its service does not answer yet");
	print_token(answer, id);
}

static json_t *install(struct ctl *ctl, const char *path, const char *other_id, bool rotate)
{
	struct error error;
	json_t *manifest = json_parse_file(path, MANIFEST_MAX_BYTES, &error);

	if (!manifest)
		ctl_fail(EXIT_FAILURE, "%s", error.text);
	if (other_id)
		json_object_update_new(manifest,
				       json_pack("{ss ss}", "id", other_id, "operator", other_id));
	return ctl_send(ctl, HTTP_POST, manifest, "/plugins?rotate_token=%d", rotate);
}

int ctl_plugins(struct ctl *ctl)
{
	enum { LIST, INSTALL, REMOVE, NEW_PLUGIN };
	static const struct ctl_action actions[] = {
		{ "list", "nothing", 0, 0 },
		{ "install", "FILE", 1, 1 },
		{ "remove", "ID", 1, 1 },
		{ "new", "ID", 1, 1 },
		{ 0 },
	};
	bool rotate = false;
	const char *other_id = NULL;
	const struct flag flags[] = {
		{ "rotate-token", NULL, "with install: replace its token", .target = &rotate },
		{ "as", "ID", "with install: under this id, if its own is taken", flag_name,
		  .target = &other_id },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	int action = ctl_action(ctl, actions);

	if ((rotate || other_id) && action != INSTALL)
		usage_error(ctl->program, "--rotate-token and --as go with install");
	if (action == LIST)
		ctl_show(ctl, ctl_get(ctl, "/plugins"), print_plugins);
	else if (action == NEW_PLUGIN)
		ctl_new_plugin(ctl, ctl_name(ctl, "plugin", ctl->operands[1]));
	else if (action == INSTALL)
		ctl_show(ctl, install(ctl, ctl->operands[1], other_id, rotate), print_installed);
	else
		ctl_show(ctl,
			 ctl_send(ctl, HTTP_DELETE, NULL, "/plugins/%s",
				  ctl_name(ctl, "plugin", ctl->operands[1])),
			 words_print_removed);
	return EXIT_SUCCESS;
}

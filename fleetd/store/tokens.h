/* Who a bearer token belongs to. Only hashes are kept, and a lookup never leaves memory. Accounts
 * are in fleet.db; the admin and each bundled plugin have a file in the state folder instead, from
 * which local clients take their token. */
#pragma once

#include "fleetd/store/scope.h"
#include "libcommon/jobs/protocol.h"

/* The first admin, whose token is in a file and who cannot be changed or removed. */
#define OPERATOR_ADMIN "admin"

struct db;
struct tokens;

enum { TOKEN_TEXT_SIZE = 48, TOKEN_HASH_SIZE = 65 };

struct caller {
	char name[NAME_SIZE];	/* the operator */
	char plugin[NAME_SIZE]; /* its id, with CALLER_PLUGIN; else empty */
	enum caller_role role;
	char sites[SCOPE_SIZE]; /* a plugin's are in its manifest */
};

/* Loads the accounts and admin.token, which it makes if there is none. */
struct tokens *tokens_open(struct db *db, const char *dir, struct error *error);
void tokens_free(struct tokens *tokens);

/* NULL for a token that is nobody's. Borrowed until the tokens change. */
const struct caller *tokens_find(const struct tokens *tokens, const char *token);

/* A plugin's key for the camera routes alone. It is derived from the plugin's token. False, or
 * NULL, if there is no such plugin or key. */
bool tokens_camera_key(const struct tokens *tokens, const char *plugin, char out[TOKEN_HASH_SIZE]);
const struct caller *tokens_find_camera_key(const struct tokens *tokens, const char *key);

/* Called when an operator's token was replaced or removed, or its sites have changed. There is one
 * watcher; NULL removes it. */
typedef void tokens_watcher(void *context, const char *operator_name);
void tokens_watch(struct tokens *tokens, tokens_watcher *watcher, void *context);

/* Gives the token in plugin-ID.token the role plugin, in place of any that this plugin had. An
 * installed plugin's token of that id is set aside until tokens_drop_bundled(). Blocks on the disk
 * if it has to make the file. Refuses an operator name that is reserved or another's. */
bool tokens_ensure_plugin(struct tokens *tokens, const char *id, const char *operator_name,
			  struct error *error);
void tokens_drop_bundled(struct tokens *tokens, const char *id);

/* Makes plugin-ID.token if there is none. For any thread. */
bool tokens_make_plugin_file(const char *dir, const char *id, struct error *error);

/* `plugin` is the id of the plugin that wants the name, or "" for an account. */
bool tokens_name_is_free(const struct tokens *tokens, const char *name, const char *plugin,
			 struct error *error);

/* The operator of that name if it is in fleet.db, else NULL. Borrowed until the tokens change. */
const struct caller *tokens_find_stored(const struct tokens *tokens, const char *name);

/* Appends {name, role, source, plugin?} for each operator whose token is in a file. */
void tokens_describe_files(const struct tokens *tokens, json_t *list);

struct token {
	char text[TOKEN_TEXT_SIZE], hash[TOKEN_HASH_SIZE];
};
struct token token_new(enum caller_role role);

/* Call these once the same change has been committed to fleet.db. */
void tokens_admit(struct tokens *tokens, const struct caller *caller, const char *hash);
void tokens_update(struct tokens *tokens, const struct caller *caller);
void tokens_revoke(struct tokens *tokens, const char *name);

/* Whether a name is the first admin's, or one that the activity log uses for Muster itself. */
bool operator_name_is_reserved(const char *name);

/* Who a bearer token belongs to. Only hashes are kept, and a lookup never leaves memory. Accounts
 * are in fleet.db; the admin and each bundled plugin have a file in the state folder instead, from
 * which local clients take their token. */
#pragma once

#include "libcommon/jobs/protocol.h"

struct db;
struct tokens;

struct caller {
	char name[NAME_SIZE];	/* the operator */
	char plugin[NAME_SIZE]; /* its id, with CALLER_PLUGIN; else empty */
	enum caller_role role;
};

/* Loads the accounts and admin.token, which it makes if there is none. */
struct tokens *tokens_open(struct db *db, const char *dir, struct error *error);
void tokens_free(struct tokens *tokens);

/* NULL for a token that is nobody's. Borrowed until the tokens change. */
const struct caller *tokens_find(const struct tokens *tokens, const char *token);

/* Told when an operator's token has stopped working: it was replaced or removed. There is one
 * watcher, and NULL takes it away. */
typedef void tokens_watcher(void *context, const char *operator_name);
void tokens_watch(struct tokens *tokens, tokens_watcher *watcher, void *context);

/* Gives the token in plugin-ID.token the role plugin, in place of any that this plugin had. Blocks
 * on the disk if it has to make the file. Refuses an operator name that is reserved or another's.
 */
bool tokens_ensure_plugin(struct tokens *tokens, const char *id, const char *operator_name,
			  struct error *error);

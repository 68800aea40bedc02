#include "fleetd/store/tokens.h"

#include "libcommon/base/file.h"
#include "libcommon/base/table.h"
#include "libcommon/daemon/log.h"
#include "libcommon/db/db.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define ADMIN "admin"
#define SPACES " \t\r\n"
#define TOKEN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/="

enum {
	RANDOM_BYTES = 32,
	TOKEN_MIN = 32,
	TOKEN_MAX = 256,
	TOKEN_FILE_MAX = 4096,
	HASH_TEXT_SIZE = 2 * crypto_hash_sha256_BYTES + 1,
};

/* The log shows these as its own. */
static const char *const reserved_names[] = { ADMIN,	OPERATOR_SYSTEM, OPERATOR_VEHICLE,
					      "system", "px4",		 NULL };

struct tokens {
	const char *dir;
	struct table callers; /* by the hash of the token */
	tokens_watcher *watcher;
	void *watcher_context;
};

static const char *hash_token(const char *token, char out[HASH_TEXT_SIZE])
{
	uint8_t hash[crypto_hash_sha256_BYTES];

	crypto_hash_sha256(hash, (const uint8_t *)token, strlen(token));
	return sodium_bin2hex(out, HASH_TEXT_SIZE, hash, sizeof(hash));
}

const struct caller *tokens_find(const struct tokens *tokens, const char *token)
{
	char hash[HASH_TEXT_SIZE];

	return table_get(&tokens->callers, hash_token(token, hash));
}

void tokens_watch(struct tokens *tokens, tokens_watcher *watcher, void *context)
{
	tokens->watcher = watcher;
	tokens->watcher_context = context;
}

static bool write_new_token(const char *path, const char *prefix, struct error *error)
{
	enum { VARIANT = sodium_base64_VARIANT_URLSAFE_NO_PADDING };
	uint8_t secret[RANDOM_BYTES];
	char text[2 * RANDOM_BYTES], line[TOKEN_MAX];

	randombytes_buf(secret, sizeof(secret));
	TEXT_SET(line, "%s%s\n", prefix,
		 sodium_bin2base64(text, sizeof(text), secret, sizeof(secret), VARIANT));
	return file_replace(path, line, strlen(line), error);
}

static bool hash_token_file(const char *path, char hash[HASH_TEXT_SIZE], struct error *error)
{
	char *text = file_read_text(path, TOKEN_FILE_MAX, NULL, error);

	if (!text)
		return false;

	char *token = text + strspn(text, SPACES);
	size_t length = strspn(token, TOKEN_CHARACTERS);
	bool ok = length >= TOKEN_MIN && length <= TOKEN_MAX &&
		  !token[length + strspn(token + length, SPACES)];

	token[length] = '\0';
	hash_token(token, hash);
	free(text);
	return ok ||
	       FAIL(error,
		    "%s must hold one token of %d to %d letters, digits and -._~+/=; delete it to "
		    "get a new one",
		    path, TOKEN_MIN, TOKEN_MAX);
}

static void forget_plugin(struct tokens *tokens, const char *id)
{
	TABLE_FOREACH(slot, &tokens->callers) {
		const struct caller *caller = slot->value;

		if (caller->role == CALLER_PLUGIN && strcmp(caller->plugin, id) == 0)
			free(table_remove(&tokens->callers, slot->key));
	}
}

static bool admit_file(struct tokens *tokens, const char *path, const struct caller *caller,
		       struct error *error)
{
	bool is_plugin = caller->role == CALLER_PLUGIN;
	char hash[HASH_TEXT_SIZE];
	const struct caller *owner;
	struct stat status;

	if (stat(path, &status) != 0) {
		if (errno != ENOENT)
			return FAIL(error, "%s: %m", path);
		if (!write_new_token(path, is_plugin ? "dpl_" : "dop_", error))
			return false;
		log_info("made a new token in %s", path);
	}
	if (!hash_token_file(path, hash, error))
		return false;
	owner = table_get(&tokens->callers, hash);
	if (owner && !(is_plugin && strcmp(owner->plugin, caller->plugin) == 0))
		return FAIL(error, "%s holds the token of %s; delete it to get a new one", path,
			    owner->name);
	if (is_plugin)
		forget_plugin(tokens, caller->plugin);
	table_put(&tokens->callers, hash, xmemdup(caller, sizeof(*caller)));
	return true;
}

bool tokens_ensure_plugin(struct tokens *tokens, const char *id, const char *operator_name,
			  struct error *error)
{
	struct caller plugin = { .role = CALLER_PLUGIN };

	if (!name_is_valid(id) || !name_is_valid(operator_name))
		return FAIL(error, "a plugin's id and operator must be " NAME_RULE);
	if (text_index(reserved_names, operator_name) >= 0)
		return FAIL(error, "the operator name %s is reserved", operator_name);
	TABLE_FOREACH(slot, &tokens->callers) {
		const struct caller *other = slot->value;

		if (strcmp(other->name, operator_name) == 0 && strcmp(other->plugin, id) != 0)
			return FAIL(error, "the operator name %s is taken", operator_name);
	}
	TEXT_SET(plugin.name, "%s", operator_name);
	TEXT_SET(plugin.plugin, "%s", id);

	char *path = xasprintf("%s/plugin-%s.token", tokens->dir, id);
	bool ok = admit_file(tokens, path, &plugin, error);

	free(path);
	return ok;
}

static void load_operators(struct db_session *session, void *context)
{
	struct tokens *tokens = context;
	sqlite3_stmt *row = db_query(
		session, "SELECT name, role, plugin, lower(token_sha256) FROM operator", NULL);

	while (db_next(session, row)) {
		const char *name = db_column_text(row, 0);
		int role = text_index(caller_role_names, db_column_text(row, 1));
		struct caller *caller;

		if (!name_is_valid(name) || text_index(reserved_names, name) >= 0 || role < 0 ||
		    role == CALLER_SYSTEM) {
			db_fail(session, "fleet.db: the operator '%s' has a bad name or role",
				name);
			return;
		}
		caller = NEW(struct caller);
		caller->role = role;
		TEXT_SET(caller->name, "%s", name);
		TEXT_SET(caller->plugin, "%s", db_column_text(row, 2));
		free(table_put(&tokens->callers, db_column_text(row, 3), caller));
	}
}

struct tokens *tokens_open(struct db *db, const char *dir, struct error *error)
{
	static const struct caller admin = { .name = ADMIN, .role = CALLER_ADMIN };
	struct tokens *tokens = NEW(struct tokens);
	char *path = xasprintf("%s/" ADMIN ".token", dir);

	tokens->dir = dir;
	if (!db_run_now(db, load_operators, tokens, error) ||
	    !admit_file(tokens, path, &admin, error)) {
		tokens_free(tokens);
		tokens = NULL;
	}
	free(path);
	return tokens;
}

void tokens_free(struct tokens *tokens)
{
	table_clear(&tokens->callers, free);
	free(tokens);
}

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

#define SPACES " \t\r\n"
#define TOKEN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/="

enum {
	RANDOM_BYTES = 32,
	TOKEN_MIN = 32,
	TOKEN_MAX = 256,
	TOKEN_FILE_MAX = 4096,
};

struct holder {
	struct caller caller;
	bool from_file;
	bool set_aside; /* an installed plugin's token, disabled while a bundled one has its id */
};

struct tokens {
	const char *dir;
	struct table holders; /* by the hash of the token */
	tokens_watcher *watcher;
	void *watcher_context;
};

static const char *hash_token(const char *token, char out[TOKEN_HASH_SIZE])
{
	uint8_t hash[crypto_hash_sha256_BYTES];

	crypto_hash_sha256(hash, (const uint8_t *)token, strlen(token));
	return sodium_bin2hex(out, TOKEN_HASH_SIZE, hash, sizeof(hash));
}

bool operator_name_is_reserved(const char *name)
{
	static const char *const names[] = {
		OPERATOR_ADMIN, OPERATOR_SYSTEM, OPERATOR_VEHICLE, OPERATOR_UPLINK,
		"system",	"px4",		 "detector",	   NULL,
	};

	return text_index(names, name) >= 0;
}

const struct caller *tokens_find(const struct tokens *tokens, const char *token)
{
	char hash[TOKEN_HASH_SIZE];
	const struct holder *holder = table_get(&tokens->holders, hash_token(token, hash));

	return holder && !holder->set_aside ? &holder->caller : NULL;
}

static bool camera_key_of(const struct table_slot *slot, char out[TOKEN_HASH_SIZE])
{
	const struct holder *holder = slot->value;
	char seed[2 * TOKEN_HASH_SIZE];

	TEXT_SET(seed, "camera %s", slot->key);
	return holder->caller.role == CALLER_PLUGIN && !holder->set_aside && hash_token(seed, out);
}

bool tokens_camera_key(const struct tokens *tokens, const char *plugin, char out[TOKEN_HASH_SIZE])
{
	TABLE_FOREACH(slot, &tokens->holders)
		if (strcmp(((const struct holder *)slot->value)->caller.plugin, plugin) == 0 &&
		    camera_key_of(slot, out))
			return true;
	return false;
}

const struct caller *tokens_find_camera_key(const struct tokens *tokens, const char *key)
{
	char own[TOKEN_HASH_SIZE];

	TABLE_FOREACH(slot, &tokens->holders)
		if (strlen(key) == sizeof(own) - 1 && camera_key_of(slot, own) &&
		    sodium_memcmp(own, key, sizeof(own)) == 0)
			return &((const struct holder *)slot->value)->caller;
	return NULL;
}

void tokens_watch(struct tokens *tokens, tokens_watcher *watcher, void *context)
{
	tokens->watcher = watcher;
	tokens->watcher_context = context;
}

struct token token_new(enum caller_role role)
{
	enum { VARIANT = sodium_base64_VARIANT_URLSAFE_NO_PADDING };
	uint8_t secret[RANDOM_BYTES];
	char text[sodium_base64_ENCODED_LEN(RANDOM_BYTES, VARIANT)];
	struct token token;

	randombytes_buf(secret, sizeof(secret));
	TEXT_SET(token.text, "%s%s", role == CALLER_PLUGIN ? "dpl_" : "dop_",
		 sodium_bin2base64(text, sizeof(text), secret, sizeof(secret), VARIANT));
	hash_token(token.text, token.hash);
	return token;
}

static bool make_token_file(const char *path, enum caller_role role, struct error *error)
{
	char line[TOKEN_MAX];
	struct stat status;

	if (stat(path, &status) == 0)
		return true;
	if (errno != ENOENT)
		return FAIL(error, "%s: %m", path);
	TEXT_SET(line, "%s\n", token_new(role).text);
	if (!file_replace(path, line, strlen(line), error))
		return false;
	log_info("made a new token in %s", path);
	return true;
}

static char *plugin_file(const char *dir, const char *id)
{
	return xasprintf("%s/plugin-%s.token", dir, id);
}

bool tokens_make_plugin_file(const char *dir, const char *id, struct error *error)
{
	char *path = plugin_file(dir, id);
	bool ok = make_token_file(path, CALLER_PLUGIN, error);

	free(path);
	return ok;
}

static bool hash_token_file(const char *path, char hash[TOKEN_HASH_SIZE], struct error *error)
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

static void tell_watcher(const struct tokens *tokens, const struct holder *holder)
{
	if (tokens->watcher)
		tokens->watcher(tokens->watcher_context, holder->caller.name);
}

static void forget(struct tokens *tokens, const struct table_slot *slot)
{
	struct holder *holder = table_remove(&tokens->holders, slot->key);

	tell_watcher(tokens, holder);
	free(holder);
}

static void remember(struct tokens *tokens, const char *hash, struct holder holder)
{
	free(table_put(&tokens->holders, hash, xmemdup(&holder, sizeof(holder))));
}

/* Forgets a plugin's file token. Its installed token is disabled if `bundled`, and else enabled. */
static void clear_plugin(struct tokens *tokens, const char *id, bool bundled)
{
	TABLE_FOREACH(slot, &tokens->holders) {
		struct holder *holder = slot->value;

		if (strcmp(holder->caller.plugin, id) != 0)
			continue;
		if (holder->from_file) {
			forget(tokens, slot);
			continue;
		}
		holder->set_aside = bundled;
		if (bundled)
			tell_watcher(tokens, holder);
	}
}

void tokens_drop_bundled(struct tokens *tokens, const char *id)
{
	clear_plugin(tokens, id, false);
}

static bool admit_file(struct tokens *tokens, const char *path, const struct caller *caller,
		       struct error *error)
{
	char hash[TOKEN_HASH_SIZE];

	if (!make_token_file(path, caller->role, error) || !hash_token_file(path, hash, error))
		return false;

	const struct holder *owner = table_get(&tokens->holders, hash);

	if (owner && !(owner->from_file && strcmp(owner->caller.plugin, caller->plugin) == 0))
		return FAIL(error, "%s holds the token of %s; delete it to get a new one", path,
			    owner->caller.name);
	if (owner && strcmp(owner->caller.name, caller->name) == 0)
		return true;
	if (caller->role == CALLER_PLUGIN)
		clear_plugin(tokens, caller->plugin, true);
	remember(tokens, hash, (struct holder){ *caller, .from_file = true });
	return true;
}

bool tokens_name_is_free(const struct tokens *tokens, const char *name, const char *plugin,
			 struct error *error)
{
	if (!name_is_valid(name))
		return FAIL(error, "an operator's name must be " NAME_RULE);
	if (operator_name_is_reserved(name))
		return FAIL(error, "the operator name %s is reserved", name);
	TABLE_FOREACH(slot, &tokens->holders) {
		const struct caller *other = &((struct holder *)slot->value)->caller;

		if (strcmp(other->name, name) == 0 &&
		    (!*plugin || strcmp(other->plugin, plugin) != 0))
			return FAIL(error, "the operator name %s is taken", name);
	}
	return true;
}

bool tokens_ensure_plugin(struct tokens *tokens, const char *id, const char *operator_name,
			  struct error *error)
{
	struct caller plugin = { .role = CALLER_PLUGIN };

	if (!name_is_valid(id))
		return FAIL(error, "a plugin's id must be " NAME_RULE);
	if (!tokens_name_is_free(tokens, operator_name, id, error))
		return false;
	TEXT_SET(plugin.name, "%s", operator_name);
	TEXT_SET(plugin.plugin, "%s", id);

	char *path = plugin_file(tokens->dir, id);
	bool ok = admit_file(tokens, path, &plugin, error);

	free(path);
	return ok;
}

static struct table_slot *slot_of_stored(const struct tokens *tokens, const char *name)
{
	TABLE_FOREACH(slot, &tokens->holders) {
		const struct holder *holder = slot->value;

		if (!holder->from_file && strcmp(holder->caller.name, name) == 0)
			return slot;
	}
	return NULL;
}

const struct caller *tokens_find_stored(const struct tokens *tokens, const char *name)
{
	const struct table_slot *slot = slot_of_stored(tokens, name);

	return slot ? &((struct holder *)slot->value)->caller : NULL;
}

void tokens_revoke(struct tokens *tokens, const char *name)
{
	const struct table_slot *slot = slot_of_stored(tokens, name);

	if (slot)
		forget(tokens, slot);
}

void tokens_admit(struct tokens *tokens, const struct caller *caller, const char *hash)
{
	tokens_revoke(tokens, caller->name);
	remember(tokens, hash, (struct holder){ .caller = *caller });
}

void tokens_update(struct tokens *tokens, const struct caller *caller)
{
	const struct table_slot *slot = slot_of_stored(tokens, caller->name);
	struct holder *holder = slot ? slot->value : NULL;

	if (holder && strcmp(holder->caller.sites, caller->sites) != 0)
		tell_watcher(tokens, holder);
	if (holder)
		holder->caller = *caller;
}

void tokens_describe_files(const struct tokens *tokens, json_t *list)
{
	TABLE_FOREACH(slot, &tokens->holders) {
		const struct holder *holder = slot->value;
		const struct caller *caller = &holder->caller;

		if (holder->from_file)
			json_array_append_new(
				list, json_pack("{ss ss ss ss*}", "name", caller->name, "role",
						caller_role_names[caller->role], "source", "file",
						"plugin", *caller->plugin ? caller->plugin : NULL));
	}
}

static void load_operators(struct db_session *session, void *context)
{
	struct tokens *tokens = context;
	sqlite3_stmt *row = db_query(
		session, "SELECT name, role, plugin, lower(token_sha256), sites FROM operator",
		NULL);

	while (db_next(session, row)) {
		const char *name = db_column_text(row, 0);
		int role = text_index(caller_role_names, db_column_text(row, 1));
		struct holder holder = { .caller.role = role };

		if (!name_is_valid(name) || operator_name_is_reserved(name) || role < 0 ||
		    role == CALLER_SYSTEM) {
			db_fail(session, "fleet.db: the operator '%s' has a bad name or role",
				name);
			return;
		}
		TEXT_SET(holder.caller.name, "%s", name);
		TEXT_SET(holder.caller.plugin, "%s", db_column_text(row, 2));
		TEXT_SET(holder.caller.sites, "%s", db_column_text(row, 4));
		remember(tokens, db_column_text(row, 3), holder);
	}
}

struct tokens *tokens_open(struct db *db, const char *dir, struct error *error)
{
	static const struct caller admin = { .name = OPERATOR_ADMIN, .role = CALLER_ADMIN };
	struct tokens *tokens = NEW(struct tokens);
	char *path = xasprintf("%s/" OPERATOR_ADMIN ".token", dir);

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
	table_clear(&tokens->holders, free);
	free(tokens);
}

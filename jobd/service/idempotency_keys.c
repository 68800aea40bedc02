#include "jobd/service/internal.h"
#include "libcommon/base/clock.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_MS = 24 * 3600 * 1000, MAX_KEYS = 100000, DIGEST_BYTES = 16 };

struct keys {
	struct table by_digest;
	struct table starting; /* those not taken yet, by job */
	TAILQ_HEAD(, start_key) by_age;
};

struct keys *keys_new(void)
{
	struct keys *keys = NEW(struct keys);

	TAILQ_INIT(&keys->by_age);
	return keys;
}

void keys_free(struct keys *keys)
{
	table_clear(&keys->starting, NULL);
	table_clear(&keys->by_digest, free);
	free(keys);
}

static void insert(struct keys *keys, struct start_key *key)
{
	table_put(&keys->by_digest, key->digest, key);
	if (!key->taken)
		table_put(&keys->starting, key->job, key);
	TAILQ_INSERT_TAIL(&keys->by_age, key, by_age);
}

bool keys_load(struct keys *keys, const struct change *row, struct error *error)
{
	json_t *json = json_parse(row->text, strlen(row->text), error);
	struct start_key *key = NEW(struct start_key);

	TEXT_SET(key->digest, "%s", row->name);
	TEXT_SET(key->fingerprint, "%s", json_get_text(json, "print"));
	TEXT_SET(key->job, "%s", json_get_text(json, "job"));
	key->taken = json_get_bool(json, "taken");
	key->used_ms = clock_now_ms() - clock_age_ms(row->number, 0);
	json_decref(json);
	insert(keys, key);
	return *key->job || FAIL(error, "jobd.db: an idempotency key is damaged");
}

static void store(struct service *service, const struct start_key *key)
{
	json_t *json = json_pack("{ss ss sb}", "print", key->fingerprint, "job", key->job, "taken",
				 key->taken);

	commit_change(service, CHANGE_KEY, clock_wall_ms() - (clock_now_ms() - key->used_ms),
		      key->digest, json_to_text(json));
	json_decref(json);
}

static void drop(struct service *service, struct start_key *key)
{
	struct keys *keys = service->keys;

	commit_change(service, CHANGE_KEY_GONE, 0, key->digest, NULL);
	table_remove(&keys->by_digest, key->digest);
	table_remove(&keys->starting, key->job);
	TAILQ_REMOVE(&keys->by_age, key, by_age);
	free(key);
}

/* Takes over `value`. */
static void hash(json_t *value, char out[2 * DIGEST_BYTES + 1])
{
	char *text = must(json_dumps(must(value), JSON_WIRE | JSON_SORT_KEYS));
	uint8_t digest[DIGEST_BYTES];

	crypto_generichash(digest, sizeof(digest), (const uint8_t *)text, strlen(text), NULL, 0);
	sodium_bin2hex(out, 2 * DIGEST_BYTES + 1, digest, sizeof(digest));
	free(text);
	json_decref(value);
}

void keys_describe(const struct jobs_request *request, struct start_key *out)
{
	hash(json_pack("[ss]", request->operator_name, request->key), out->digest);
	hash(json_pack("[ssO?]", request->vehicle, request->job_kind.id, request->args),
	     out->fingerprint);
}

const struct start_key *keys_find(struct service *service, const char *digest)
{
	struct keys *keys = service->keys;
	int64_t oldest_ms = clock_now_ms() - KEPT_MS;

	for (struct start_key *key = TAILQ_FIRST(&keys->by_age), *next;
	     key && (key->used_ms < oldest_ms || keys->by_digest.count > MAX_KEYS); key = next) {
		next = TAILQ_NEXT(key, by_age);
		if (!table_get(&service->jobs, key->job))
			drop(service, key);
	}
	return table_get(&keys->by_digest, digest);
}

void keys_add(struct service *service, const struct start_key *described, const char *job)
{
	struct start_key *key = xmemdup(described, sizeof(*key));

	TEXT_SET(key->job, "%s", job);
	key->used_ms = clock_now_ms();
	insert(service->keys, key);
	store(service, key);
}

void keys_confirm(struct service *service, const char *job)
{
	struct start_key *key = table_remove(&service->keys->starting, job);

	if (key) {
		key->taken = true;
		store(service, key);
	}
}

void keys_forget(struct service *service, const char *job)
{
	struct start_key *key = table_get(&service->keys->starting, job);

	if (key)
		drop(service, key);
}

#include "libcommon/base/clock.h"
#include "plugins/dispatch/dispatch.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_BYTES = 24, DIGEST_TEXT_SIZE = 2 * crypto_hash_sha256_BYTES + 1, MAX_HOOKS = 100 };

static const char *digest(const char *key, char out[DIGEST_TEXT_SIZE])
{
	uint8_t hash[crypto_hash_sha256_BYTES];

	crypto_hash_sha256(hash, (const uint8_t *)key, strlen(key));
	return sodium_bin2hex(out, DIGEST_TEXT_SIZE, hash, sizeof(hash));
}

static json_t *hooks_of(const struct muster_call *call)
{
	return json_object_get(queue_of(call->muster)->settings, "hooks");
}

json_t *hooks_list(struct muster_call *call)
{
	json_t *list = json_array(), *hook;
	const char *name;

	json_object_foreach(hooks_of(call), name, hook)
		json_array_append_new(list, json_pack("{ss ss ss}", "name", name, "by",
						      json_get_text(hook, "by"), "created",
						      json_get_text(hook, "created")));
	return list;
}

/* Takes the reference to `hook`, which is NULL to remove one. */
static bool set_hook(struct muster_call *call, json_t *hook)
{
	json_t *hooks = json_copy(hooks_of(call));

	if (hook)
		json_object_set_new(hooks, call->name, hook);
	else
		json_object_del(hooks, call->name);
	return queue_set(queue_of(call->muster), json_pack("{so}", "hooks", hooks)) ||
	       muster_refuse(call, 503, "that could not be stored");
}

json_t *hooks_issue(struct muster_call *call)
{
	uint8_t secret[KEY_BYTES];
	char key[2 * KEY_BYTES + 1], hash[DIGEST_TEXT_SIZE];

	if (!name_is_valid(call->name))
		return muster_refuse(call, 422, "a hook's name is " NAME_RULE);
	if (json_object_size(hooks_of(call)) >= MAX_HOOKS &&
	    !json_object_get(hooks_of(call), call->name))
		return muster_refuse(call, 409, "there are %d hooks already", MAX_HOOKS);

	json_t *owner = muster_owner(call);

	if (!owner)
		return NULL;
	arc4random_buf(secret, sizeof(secret));
	sodium_bin2hex(key, sizeof(key), secret, sizeof(secret));
	if (!set_hook(call, json_pack("{ss ss so so}", "sha256", digest(key, hash), "by",
				      call->operator_name, "owner", owner, "created",
				      json_time(clock_wall_ms()))))
		return NULL;
	return json_pack("{ss ss}", "name", call->name, "key", key);
}

json_t *hooks_remove(struct muster_call *call)
{
	if (!json_object_get(hooks_of(call), call->name))
		return muster_refuse(call, 404, "no such hook");
	return set_hook(call, NULL) ? json_pack("{ss}", "removed", call->name) : NULL;
}

/* A key has the present rights of whoever made it. The sender learns its incident's id and status,
 * and nothing of the fleet or its people. */
static json_t *raise_by_key(struct muster_call *call, const char *name, const json_t *hook)
{
	const char *by = json_get_text(hook, "by");
	json_t *owner =
		json_incref(json_object_get(hook, "owner")) ?: json_pack("{ss}", "operator", by);
	bool allowed = muster_owner_may(call->muster, owner, NULL, &call->refusal);
	char source[NAME_SIZE + sizeof(HOOK_SOURCE)];

	TEXT_SET(source, HOOK_SOURCE "%s", name);

	json_t *incident = allowed ? intake_raise(call, source, owner) : NULL, *answer = NULL;

	if (incident)
		answer = json_pack("{ss ss}", "id", json_get_text(incident, "id"), "status",
				   json_get_text(incident, "status"));
	else
		muster_record(call->muster,
			      (struct muster_entry){
				      "hook_refused", true,
				      .args = json_pack("{ss ss}", "hook", name, "owner", by) },
			      "the key %s of %s raised no incident: %s", name, by,
			      call->refusal.text);
	if (!allowed && call->refusal.status == 403)
		muster_refuse(call, 403, "whoever made this key may no longer raise incidents");
	json_decref(incident);
	json_decref(owner);
	return answer;
}

json_t *hooks_receive(struct muster_call *call)
{
	char hash[DIGEST_TEXT_SIZE];
	const char *name;
	json_t *hook;

	digest(json_get_text(call->query, "key"), hash);
	json_object_foreach(hooks_of(call), name, hook)
		if (json_has_text(hook, "sha256", hash))
			return raise_by_key(call, name, hook);
	return muster_refuse(call, 403, "this key is not known");
}

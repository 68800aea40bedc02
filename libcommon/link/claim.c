#include "libcommon/link/claim.h"

#include <sodium.h>
#include <string.h>

#define CLAIM_TOPIC "claim.%s.%s"

static void on_claim(void *context, const struct bus_message *message)
{
	struct claim *claim = context;
	const char *name = strrchr(message->topic, '.') + 1;

	if (strcmp(name, claim->name) == 0)
		return;
	if (message->cleared || message->orphaned)
		table_remove(&claim->rivals, name);
	else
		table_put(&claim->rivals, name, claim);
	claim->on_change(claim->context);
}

void claim_set(struct claim *claim, const char *identity)
{
	uint8_t hash[sizeof(claim->digest) / 2];
	char digest[sizeof(claim->digest)] = "", topic[BUS_TOPIC_SIZE];

	if (identity) {
		crypto_generichash(hash, sizeof(hash), (const uint8_t *)identity, strlen(identity),
				   NULL, 0);
		sodium_bin2hex(digest, sizeof(digest), hash, sizeof(hash));
	}
	if (strcmp(digest, claim->digest) == 0)
		return;
	if (*claim->digest) {
		TEXT_SET(topic, CLAIM_TOPIC, claim->digest, claim->name);
		bus_clear(claim->bus, topic);
		bus_unsubscribe(claim->subscription);
	}
	TEXT_SET(claim->digest, "%s", digest);
	claim_forget_rivals(claim);
	if (!identity)
		return;
	TEXT_SET(topic, CLAIM_TOPIC, digest, claim->name);
	bus_retain_json(claim->bus, topic, json_foreign_text(identity), 0);
	TEXT_SET(topic, CLAIM_TOPIC, digest, "*");
	claim->subscription = bus_subscribe(claim->bus, topic, on_claim, claim);
}

void claim_forget_rivals(struct claim *claim)
{
	table_clear(&claim->rivals, NULL);
	claim->on_change(claim->context);
}

const char *claim_rival(const struct claim *claim)
{
	TABLE_FOREACH(slot, &claim->rivals)
		return slot->key;
	return NULL;
}

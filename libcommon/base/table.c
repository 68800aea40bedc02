#include "libcommon/base/table.h"

#include "libcommon/base/base.h"

#include <stdlib.h>
#include <string.h>

static uint64_t mix(uint64_t bits)
{
	bits *= 0x9e3779b97f4a7c15U;
	return bits ^ bits >> 32;
}

/* A slot with no key but a hash is the mark of a removal, so no hash is 0. */
static uint32_t hash_of(const uint8_t *key, size_t length)
{
	uint64_t hash = length, word = 0;

	for (; length >= sizeof(word); key += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash ^ word);
	}
	for (word = 0; length; length--)
		word = word << 8 | *key++;
	return (uint32_t)mix(mix(hash ^ word)) | 0x80000000U;
}

/* The key's slot, or the unused one that ends its run. */
static struct table_slot *probe(const struct table *table, const void *key, size_t length,
				uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct table_slot *slot = &table->slots[i & (table->capacity - 1)];

		if (!slot->hash || (slot->hash == hash && slot->key &&
				    strlen(slot->key) == length && !memcmp(slot->key, key, length)))
			return slot;
	}
}

static void rebuild(struct table *table)
{
	struct table fresh = { .count = table->count, .used = table->count, .capacity = 8 };

	while (fresh.capacity < table->count * 3)
		fresh.capacity *= 2;
	fresh.slots = xcalloc(fresh.capacity, sizeof(*fresh.slots));
	TABLE_FOREACH(slot, table)
		*probe(&fresh, slot->key, strlen(slot->key), slot->hash) = *slot;
	free(table->slots);
	*table = fresh;
}

void *table_get_bytes(const struct table *table, const void *key, size_t length)
{
	return table->count ? probe(table, key, length, hash_of(key, length))->value : NULL;
}

void *table_get(const struct table *table, const char *key)
{
	return table_get_bytes(table, key, strlen(key));
}

void *table_put(struct table *table, const char *key, void *value)
{
	size_t length = strlen(key);
	uint32_t hash = hash_of((const uint8_t *)key, length);

	if (table->used * 3 >= table->capacity * 2)
		rebuild(table);

	struct table_slot *slot = probe(table, key, length, hash);
	void *previous = slot->value;

	if (!slot->key) {
		*slot = (struct table_slot){ .key = xstrdup(key), .hash = hash };
		table->count++;
		table->used++;
	}
	slot->value = value;
	return previous;
}

void *table_remove(struct table *table, const char *key)
{
	if (!table->count)
		return NULL;

	size_t length = strlen(key);
	struct table_slot *slot = probe(table, key, length, hash_of((const uint8_t *)key, length));
	void *previous = slot->value;

	if (slot->key) {
		free(slot->key);
		*slot = (struct table_slot){ .hash = slot->hash };
		table->count--;
	}
	return previous;
}

void table_clear(struct table *table, void (*free_value)(void *value))
{
	TABLE_FOREACH(slot, table) {
		if (free_value)
			free_value(slot->value);
		free(slot->key);
	}
	free(table->slots);
	*table = (struct table){ 0 };
}

struct table_slot *table_next(const struct table *table, struct table_slot *after)
{
	for (size_t i = after ? (size_t)(after - table->slots) + 1 : 0; i < table->capacity; i++)
		if (table->slots[i].key)
			return &table->slots[i];
	return NULL;
}

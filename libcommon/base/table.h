/* A hash table from text to pointers. It copies keys and does not own values. A zeroed table is
 * empty and ready. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_slot {
	char *key;
	void *value;
	uint32_t hash;
};

struct table {
	struct table_slot *slots;
	size_t count, used, capacity; /* `used` also counts the marks that removals leave */
};

void *table_get(const struct table *table, const char *key);

/* For a key that has a length in place of a terminator. */
void *table_get_bytes(const struct table *table, const void *key, size_t length);

/* Both return the value that the key had, or NULL. A value is never NULL. */
void *table_put(struct table *table, const char *key, void *value);
void *table_remove(struct table *table, const char *key);

/* Empties the table. free_value may be NULL. */
void table_clear(struct table *table, void (*free_value)(void *value));

/* Visits each slot in use, in no order. The body may remove entries but not add them. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TABLE_FOREACH(slot, table)                                      \
	for (struct table_slot *slot = table_next(table, NULL); (slot); \
	     (slot) = table_next(table, slot))
/* NOLINTEND(bugprone-macro-parentheses) */
struct table_slot *table_next(const struct table *table, struct table_slot *after);

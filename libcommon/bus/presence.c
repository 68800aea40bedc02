/* Who else is on the bus, from the state that brokerd retains for each client. */
#include "libcommon/bus/private.h"
#include "libcommon/daemon/log.h"

static void tell(const struct bus *bus, const json_t *entry, bool present)
{
	const struct bus_peer peer = { .name = json_get_text(entry, "name"),
				       .class_name = json_get_text(entry, "class"),
				       .version = json_get_text(entry, "version"),
				       .features = json_object_get(entry, "features"),
				       .present = present };

	bus->on_peer(bus->peer_context, &peer);
}

static void lose(struct bus *bus, const char *name)
{
	json_t *entry = table_remove(&bus->peers, name);

	if (entry)
		tell(bus, entry, false);
	json_decref(entry);
}

/* If a client restarts quickly, its loss may be replaced in a queue. The new session id shows it.
 */
static void on_announcement(void *context, const struct bus_message *message)
{
	struct bus *bus = context;
	struct error ignored;
	const char *name = message->topic + strlen(FRAME_PRESENCE_PREFIX);
	json_t *entry = json_parse(message->payload, message->length, &ignored);

	if (json_equal(entry, table_get(&bus->peers, name))) {
		json_decref(entry);
		return;
	}
	lose(bus, name);
	if (entry) {
		table_put(&bus->peers, name, entry);
		tell(bus, entry, true);
	}
}

void bus_watch_named(struct bus *bus, const char *pattern, bus_peer_fn *on_peer, void *context)
{
	char topics[BUS_TOPIC_SIZE];

	TEXT_SET(topics, FRAME_PRESENCE_PREFIX "%s", pattern);
	bus->on_peer = on_peer;
	bus->peer_context = context;
	if (!bus_subscribe(bus, topics, on_announcement, bus))
		log_error("cannot watch for '%s': it is not a pattern", pattern);
}

void bus_peers_lose_all(struct bus *bus)
{
	TABLE_FOREACH(slot, &bus->peers)
		lose(bus, slot->key);
}

void bus_peers_free(struct bus *bus)
{
	TABLE_FOREACH(slot, &bus->peers)
		json_decref(slot->value);
	table_clear(&bus->peers, NULL);
}

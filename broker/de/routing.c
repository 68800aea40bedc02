/* Who gets which message. */
#include "broker/de/hub.h"

#include <stdlib.h>
#include <string.h>

enum destination {
	TO_SOCKET_MODULES = 1,
	TO_BUS_MODULES = 2,
	TO_MODULES = TO_SOCKET_MODULES | TO_BUS_MODULES,
	TO_CLOUD = 4,
	TO_UPLINKD = 8,
};

static bool has_live_p2p(const struct hub *hub)
{
	for (size_t i = 0; i < hub->count; i++)
		if (hub->modules[i]->alive && hub->modules[i]->p2p)
			return true;
	return false;
}

static bool is_location(const struct de_envelope *envelope)
{
	json_t *body =
		envelope->body_length <= HUB_MAX_ID_BYTES ? de_envelope_body(envelope) : NULL;
	bool whole = json_is_number(json_object_get(body, "la")) &&
		     json_is_number(json_object_get(body, "ln"));

	json_decref(body);
	return whole;
}

static unsigned special_destinations(const struct hub *hub, const struct de_envelope *envelope,
				     unsigned usual)
{
	switch (envelope->type) {
	case DE_TYPE_UNIT_ID:
	case DE_TYPE_MISSION_ITEM:
	case DE_TYPE_MODULE_EXECUTE:
		return TO_UPLINKD;
	case DE_TYPE_IMAGE:
		return TO_BUS_MODULES | TO_CLOUD;
	case DE_TYPE_TRACKING_STATUS:
		return TO_MODULES | TO_CLOUD;
	case DE_TYPE_EVENT:
		return TO_UPLINKD | (usual & TO_CLOUD);
	case DE_TYPE_SWARM_MAVLINK:
		return envelope->routing == DE_INTERMODULE && has_live_p2p(hub) ? TO_MODULES
										: TO_CLOUD;
	case DE_TYPE_LOCATION:
		return TO_UPLINKD | (usual & TO_MODULES);
	default:
		return usual;
	}
}

static unsigned destinations(const struct hub *hub, const struct de_envelope *envelope)
{
	bool stays = envelope->routing == DE_INTERMODULE || envelope->routing == DE_UNKNOWN_ROUTING;

	return special_destinations(hub, envelope,
				    (envelope->has_key ? TO_MODULES : 0) | (stays ? 0 : TO_CLOUD));
}

static void deliver(const struct hub *hub, unsigned to, uint32_t type, const char *sender_key,
		    const void *bytes, size_t length)
{
	for (size_t i = 0; i < hub->count; i++) {
		struct hub_module *module = hub->modules[i];

		if (module->alive && !module->clash_until_ms && module->licence != HUB_REFUSED &&
		    to & (module->address.length ? TO_SOCKET_MODULES : TO_BUS_MODULES) &&
		    bsearch(&type, module->types, module->type_count, sizeof(type),
			    hub_compare_types) &&
		    (!*sender_key || strcmp(module->key, sender_key) != 0))
			hub->actions->deliver(hub->context, module, bytes, length, true);
	}
}

static void take_id(struct hub *hub, const struct address *source,
		    const struct de_envelope *envelope, int64_t now_ms)
{
	if (envelope->body_length > HUB_MAX_ID_BYTES) {
		hub->over_limit++;
		hub->problem = "an ID is over 16 KiB";
		return;
	}

	json_t *body = de_envelope_body(envelope);

	hub_register(hub, source, body, now_ms);
	json_decref(body);
}

void hub_take(struct hub *hub, const struct address *source, const struct de_envelope *envelope,
	      const void *bytes, size_t length, int64_t now_ms)
{
	hub->received++;
	if (envelope->type == DE_TYPE_MODULE_ID) {
		if (source)
			take_id(hub, source, envelope, now_ms);
		return;
	}
	if (envelope->type == DE_TYPE_LOCATION && !is_location(envelope)) {
		hub->malformed++;
		hub->problem = "a location has no la and ln";
		return;
	}

	unsigned to = destinations(hub, envelope);

	deliver(hub, to, envelope->type, envelope->key, bytes, length);
	if (to & TO_CLOUD && hub->online)
		hub->actions->to_uplink(hub->context, true, bytes, length);
	if (to & TO_UPLINKD && hub->uplink_present)
		hub->actions->to_uplink(hub->context, false, bytes, length);
}

void hub_take_down(struct hub *hub, const struct de_envelope *envelope, const void *bytes,
		   size_t length)
{
	deliver(hub, TO_MODULES, envelope->type, "", bytes, length);
}

/* Registration, death, restart and licences, and the broker's own ID. */
#include "broker/de/chunks.h"
#include "broker/de/hub.h"
#include "broker/de/module_id.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/un.h>

static void announce(const struct hub *hub, enum hub_severity severity,
		     const struct hub_module *module, const char *news)
{
	char text[2 * DE_TEXT_SIZE];

	TEXT_SET(text, "module %s %s", module->id, news);
	hub->actions->notice(hub->context, severity, text);
}

static int64_t uplink_state(const struct hub *hub)
{
	return hub->uplink_present ? json_get_integer(hub->uplink, "state")
				   : DE_UPLINK_DISCONNECTED;
}

static json_t *own_id(const struct hub *hub)
{
	const struct hub_identity *own = &hub->identity;

	return must(json_pack(
		"{so ss ss sn so s{so so} sI sI sb}", "a", json_foreign_text(own->module_id), "b",
		"comm", "c", "", "d", "e", json_foreign_text(own->module_key), "f", "gr",
		json_foreign_text(own->group), "sd", json_foreign_text(own->party_id), "g",
		(json_int_t)uplink_state(hub), "u", (json_int_t)own->started_s, "z", false));
}

static void send_own_id(const struct hub *hub, struct hub_module *to)
{
	size_t length;
	char *message = de_envelope_write_json(&(struct de_envelope){ .type = DE_TYPE_MODULE_ID },
					       own_id(hub), &length);

	hub->actions->deliver(hub->context, to, message, length, false);
	free(message);
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
	const json_t *first = json_object_get(a, key), *second = json_object_get(b, key);

	return first == second || json_equal(first, second);
}

static void judge_licence(struct hub *hub, struct hub_module *module)
{
	const json_t *verdicts = json_object_get(hub->uplink, "licences");
	enum hub_licence licence = HUB_NOT_VERIFIED;

	for (size_t i = 0; i < json_array_size(verdicts); i++) {
		const json_t *verdict = json_array_get(verdicts, i);

		if (json_is_string(json_object_get(verdict, "serial")) &&
		    same_member(verdict, module->facts, "serial") &&
		    same_member(verdict, module->facts, "hardware_type"))
			licence = json_get_bool(verdict, "verified") ? HUB_VERIFIED : HUB_REFUSED;
	}
	if (licence == module->licence)
		return;
	module->licence = licence;
	hub->changed = true;
	if (licence == HUB_REFUSED)
		announce(hub, HUB_ALERT, module, "was refused a licence");
}

static void mark_dead(struct hub *hub, struct hub_module *module, const char *news)
{
	module->alive = false;
	hub->changed = true;
	hub->actions->discard_queue(hub->context, module, false);
	announce(hub, HUB_EMERGENCY, module, news);
}

static void forget(struct hub *hub, size_t at)
{
	struct hub_module *module = hub->modules[at];

	hub->actions->discard_queue(hub->context, module, true);
	json_decref(module->facts);
	free(module->types);
	free(module);
	for (hub->count--; at < hub->count; at++)
		hub->modules[at] = hub->modules[at + 1];
}

void hub_clear(struct hub *hub)
{
	while (hub->count)
		forget(hub, hub->count - 1);
	json_decref(hub->uplink);
	hub->uplink = NULL;
}

static struct hub_module *find(const struct hub *hub, const char *id)
{
	for (size_t i = 0; i < hub->count; i++)
		if (strcmp(hub->modules[i]->id, id) == 0)
			return hub->modules[i];
	return NULL;
}

static struct hub_module *find_live_at(const struct hub *hub, const struct address *source)
{
	for (size_t i = 0; i < hub->count; i++)
		if (hub->modules[i]->alive && chunks_same_source(&hub->modules[i]->address, source))
			return hub->modules[i];
	return NULL;
}

static bool make_room(struct hub *hub)
{
	size_t oldest = HUB_MAX_MODULES;

	if (hub->count < HUB_MAX_MODULES)
		return true;
	for (size_t i = 0; i < hub->count; i++)
		if (!hub->modules[i]->alive &&
		    (oldest == HUB_MAX_MODULES ||
		     hub->modules[i]->heard_ms < hub->modules[oldest]->heard_ms))
			oldest = i;
	if (oldest == HUB_MAX_MODULES)
		return false;
	forget(hub, oldest);
	return true;
}

static struct hub_module *add(struct hub *hub, const char *id)
{
	struct hub_module *module = NEW(struct hub_module);
	size_t at = hub->count++;

	TEXT_SET(module->id, "%s", id);
	for (; at && strcmp(hub->modules[at - 1]->id, id) > 0; at--)
		hub->modules[at] = hub->modules[at - 1];
	hub->modules[at] = module;
	return module;
}

/* The entry that an ID is for; NULL if it can have none. */
static struct hub_module *admit(struct hub *hub, const struct address *source, const char *id)
{
	struct hub_module *module = find(hub, id);
	struct hub_module *at_address = source ? find_live_at(hub, source) : NULL;

	if (source && module && module->alive && !module->address.length) {
		hub->malformed++;
		hub->problem = "an ID names a module that is on the bus";
		return NULL;
	}
	/* A stock module has one buffer, so two queues for one socket would mix their chunks. */
	if (at_address && at_address != module)
		mark_dead(hub, at_address, "has lost its address to another");
	if (module || make_room(hub))
		return module ? module : add(hub, id);
	hub->over_limit++;
	hub->problem = "an ID came while 64 modules were alive";
	return NULL;
}

int hub_compare_types(const void *a, const void *b)
{
	uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;

	return (first > second) - (first < second);
}

static void learn(struct hub *hub, struct hub_module *module, json_t *facts)
{
	const json_t *types = json_object_get(facts, "subscriptions");

	json_decref(module->facts);
	module->facts = json_incref(facts);
	TEXT_SET(module->key, "%s", json_get_text(facts, "key"));
	module->p2p = strncmp(json_get_text(facts, "class"), "p2p", strlen("p2p")) == 0;
	module->type_count = json_array_size(types);
	module->types = xreallocarray(module->types, module->type_count + 1, sizeof(uint32_t));
	for (size_t i = 0; i < module->type_count; i++)
		module->types[i] = json_integer_value(json_array_get(types, i));
	qsort(module->types, module->type_count, sizeof(uint32_t), hub_compare_types);
	hub->changed = true;
	judge_licence(hub, module);
}

static double start_of(const json_t *facts)
{
	return json_number_value(json_object_get(facts, "started"));
}

static bool was_replaced(const struct hub_module *module, const struct address *address,
			 const json_t *facts, int64_t now_ms)
{
	for (size_t i = 0; i < MIN(module->replaced_count, HUB_REPLACED_RUNS); i++) {
		const struct hub_run *run = &module->replaced[i];

		if (now_ms - run->replaced_ms < HUB_SILENCE_MS && run->started == start_of(facts) &&
		    chunks_same_source(&run->address, address))
			return true;
	}
	return false;
}

/* An ID has come from another run than the last. Nobody can tell which of two is the right one. */
static void check_for_clash(struct hub *hub, struct hub_module *module,
			    const struct address *address, const json_t *facts, int64_t now_ms)
{
	if (was_replaced(module, address, facts, now_ms)) {
		if (!module->clash_until_ms)
			announce(hub, HUB_EMERGENCY, module,
				 "shares its id with another module, so neither is sent anything");
		module->clash_until_ms = now_ms + HUB_SILENCE_MS;
	}
	module->replaced[module->replaced_count++ % HUB_REPLACED_RUNS] =
		(struct hub_run){ module->address, start_of(module->facts), now_ms };
}

static void refresh(struct hub *hub, struct hub_module *module, const struct address *address,
		    json_t *facts, int64_t now_ms)
{
	bool known = module->facts;
	bool restarted = known && !same_member(module->facts, facts, "started");
	bool moved = !chunks_same_source(&module->address, address);

	if (module->alive && address->length && (restarted || moved))
		check_for_clash(hub, module, address, facts, now_ms);
	if (known && (restarted || moved))
		hub->actions->discard_queue(hub->context, module, false);
	restarted &= !module->clash_until_ms;
	if (restarted)
		announce(hub, HUB_ALERT, module, "has restarted");
	else if (known && !module->alive)
		announce(hub, HUB_NOTICE, module, "is back");
	hub->changed |= moved || !module->alive;
	module->restarts += restarted;
	module->address = *address;
	module->alive = true;
	if (!json_equal(module->facts, facts))
		learn(hub, module, facts);
}

void hub_register(struct hub *hub, const struct address *source, const json_t *id, int64_t now_ms)
{
	static const struct address on_bus;
	const char *problem = "an ID came from a socket without a name";
	bool nameless = source && source->length <= sizeof(sa_family_t);
	json_t *facts = nameless ? NULL : module_id_read(id, &problem);

	if (!facts) {
		hub->malformed++;
		hub->problem = problem;
		return;
	}

	struct hub_module *module = admit(hub, source, json_get_text(facts, "id"));

	if (module) {
		/* A module that was running before the broker started does not ask for its ID, so
		 * every new one gets it. */
		bool greet = !module->facts || json_get_bool(id, "z");

		refresh(hub, module, source ? source : &on_bus, facts, now_ms);
		module->heard_ms = now_ms;
		if (greet)
			send_own_id(hub, module);
	}
	json_decref(facts);
}

void hub_leave(struct hub *hub, const char *id)
{
	struct hub_module *module = find(hub, id);

	if (module && module->alive && !module->address.length)
		mark_dead(hub, module, "has left the bus");
}

void hub_hear_chunk(struct hub *hub, const struct address *source, int64_t now_ms)
{
	struct hub_module *module = find_live_at(hub, source);

	if (module)
		module->heard_ms = now_ms;
}

void hub_expire(struct hub *hub, int64_t now_ms)
{
	for (size_t i = 0; i < hub->count; i++) {
		struct hub_module *module = hub->modules[i];

		if (module->alive && !module->address.length)
			module->heard_ms = now_ms;
		if (module->alive && now_ms - module->heard_ms >= HUB_SILENCE_MS)
			mark_dead(hub, module, "is not responding");
		if (module->clash_until_ms && now_ms >= module->clash_until_ms) {
			module->clash_until_ms = 0;
			hub->changed = true;
			if (module->alive)
				announce(hub, HUB_NOTICE, module, "has its id to itself again");
		}
	}
}

void hub_set_uplink(struct hub *hub, json_t *uplink, bool present)
{
	json_t *before = own_id(hub);
	bool login_failed = json_get_integer(uplink, "failed_logins") >
			    json_get_integer(hub->uplink, "failed_logins");

	if (uplink) {
		json_decref(hub->uplink);
		hub->uplink = uplink;
	}
	if (*json_get_text(uplink, "party_id"))
		TEXT_SET(hub->identity.party_id, "%s", json_get_text(uplink, "party_id"));
	if (*json_get_text(uplink, "group"))
		TEXT_SET(hub->identity.group, "%s", json_get_text(uplink, "group"));
	hub->uplink_present = present;
	hub->online = uplink_state(hub) == DE_UPLINK_ONLINE;

	json_t *after = own_id(hub);
	bool news = login_failed || !json_equal(before, after);

	hub->changed |= news;
	for (size_t i = 0; i < hub->count; i++) {
		struct hub_module *module = hub->modules[i];

		judge_licence(hub, module);
		/* Dead modules are told too, unless a live one has their address: it could be in
		 * the middle of a long message. */
		if (news && (module->alive || !find_live_at(hub, &module->address)))
			send_own_id(hub, module);
	}
	json_decref(before);
	json_decref(after);
}

static json_t *describe_address(const struct address *address)
{
	const char *path = ((const struct sockaddr_un *)&address->storage)->sun_path;
	char text[sizeof(struct sockaddr_un)];

	if (!address->length)
		return json_null();
	if (address->any.sa_family != AF_UNIX)
		return json_string(address_format(address, text));
	TEXT_SET(text, "%c%.*s", *path ? *path : '@',
		 (int)(address->length - sizeof(sa_family_t) - 1), path + 1);
	return json_foreign_text(text);
}

static json_t *describe_module(const struct hub_module *module)
{
	static const char *const licences[] = { "not_verified", "verified", "refused" };
	const char *transport = module->address.any.sa_family == AF_UNIX ? "unix" : "udp";
	json_t *entry = must(json_copy(module->facts));

	json_object_update_new(
		entry,
		json_pack("{sb ss so sb ss sI}", "clash", module->clash_until_ms != 0, "transport",
			  module->address.length ? transport : "bus", "address",
			  describe_address(&module->address), "alive", module->alive, "licence",
			  licences[module->licence], "restarts", (json_int_t)module->restarts));
	return entry;
}

json_t *hub_describe(const struct hub *hub)
{
	json_t *modules = must(json_array());

	for (size_t i = 0; i < hub->count; i++)
		json_array_append_new(modules, describe_module(hub->modules[i]));
	return must(json_pack("{so so sI so}", "party_id",
			      json_foreign_text(hub->identity.party_id), "group",
			      json_foreign_text(hub->identity.group), "uplink",
			      (json_int_t)uplink_state(hub), "modules", modules));
}

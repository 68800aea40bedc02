/* Asks for the bus's clients and each port's modules, and merges the lists. */
#include "libcommon/de/registry.h"

#include "libcommon/de/protocol.h"

#include <stdlib.h>
#include <string.h>

enum { TIMEOUT_MS = 5000 };

struct port_query {
	struct de_registry_query *query;
	struct bus_pending *pending;
	json_t *entry; /* in `ports` */
};

struct de_registry_query {
	struct bus *bus;
	de_registry_fn *done;
	void *context;
	struct bus_pending *pending;
	json_t *modules, *gone, *ports;
	struct port_query *port_queries;
	size_t waiting;
};

void de_registry_cancel(struct de_registry_query *query)
{
	bus_cancel(query->pending);
	for (size_t i = 0; i < json_array_size(query->ports); i++)
		bus_cancel(query->port_queries[i].pending);
	json_decref(query->modules);
	json_decref(query->gone);
	json_decref(query->ports);
	free(query->port_queries);
	free(query);
}

/* Moves a port's modules into the one list. */
static void gather(json_t *modules, json_t *port)
{
	const json_t *own = json_object_get(port, "modules");

	for (size_t i = 0; i < json_array_size(own); i++) {
		json_t *module = json_array_get(own, i);
		json_t *entry =
			must(json_pack("{ss ss ss}", "name", json_get_text(module, "id"), "kind",
				       "droneengage", "vehicle", json_get_text(port, "vehicle")));

		json_object_update(entry, module);
		json_array_append_new(modules, entry);
	}
	json_object_del(port, "modules");
}

static void finish(struct de_registry_query *query, enum bus_outcome outcome)
{
	for (size_t i = 0; i < json_array_size(query->ports); i++)
		gather(query->modules, json_array_get(query->ports, i));

	json_t *registry = json_pack("{sO sO sO}", "modules", query->modules, "gone", query->gone,
				     "ports", query->ports);

	query->done(query->context, registry, outcome);
	json_decref(registry);
	de_registry_cancel(query);
}

static void on_port(void *context, const struct bus_reply *reply)
{
	struct port_query *port = context;

	port->pending = NULL;
	if (json_object_update(port->entry, reply->json) != 0)
		json_object_set_new(port->entry, "error",
				    json_string(bus_outcome_text(reply->outcome)));
	if (!--port->query->waiting)
		finish(port->query, BUS_ANSWERED);
}

static void ask_port(struct de_registry_query *query, const char *name)
{
	struct port_query *port = &query->port_queries[query->waiting++];
	const struct bus_request request = { name, DE_VERB_MODULES, TIMEOUT_MS, .on_reply = on_port,
					     .context = port };

	port->query = query;
	port->entry = must(json_pack("{ss}", "vehicle", (strchr(name, '.') ?: ".") + 1));
	json_array_append_new(query->ports, port->entry);
	port->pending = bus_request_json(query->bus, &request, NULL);
}

static void on_clients(void *context, const struct bus_reply *reply)
{
	struct de_registry_query *query = context;

	query->pending = NULL;
	query->modules = json_incref(json_object_get(reply->json, "modules"));
	query->gone = json_incref(json_object_get(reply->json, "gone"));
	query->port_queries =
		xcalloc(json_array_size(query->modules) + 1, sizeof(*query->port_queries));
	for (size_t i = 0; i < json_array_size(query->modules); i++) {
		json_t *client = json_array_get(query->modules, i);

		json_object_update_new(client,
				       json_pack("{ss sb}", "kind", "native", "alive", true));
		if (strcmp(json_get_text(client, "class"), DE_PORT_CLASS) == 0)
			ask_port(query, json_get_text(client, "name"));
	}
	if (!query->waiting)
		finish(query, reply->outcome);
}

struct de_registry_query *de_registry_ask(struct bus *bus, de_registry_fn *done, void *context)
{
	struct de_registry_query *query = NEW(struct de_registry_query);
	const struct bus_request request = { BUS_BROKER, BUS_VERB_MODULES, TIMEOUT_MS,
					     .on_reply = on_clients, .context = query };

	query->bus = bus;
	query->done = done;
	query->context = context;
	query->ports = must(json_array());
	query->pending = bus_request_json(bus, &request, NULL);
	return query;
}

/* Lets a bus client send and receive as a DroneEngage module. */
#include "libcommon/de/module.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/flags.h"

#include <stdlib.h>

struct de_module {
	struct bus *bus;
	struct bus_subscription *inbox;
	char id[NAME_SIZE];
	char member_topic[BUS_TOPIC_SIZE], send_topic[BUS_TOPIC_SIZE];
	de_message_fn *on_message;
	void *context;
};

static void on_delivery(void *context, const struct bus_message *message)
{
	const struct de_module *module = context;
	struct de_envelope envelope;

	if (module->on_message && !de_envelope_parse(message->payload, message->length, &envelope))
		module->on_message(module->context, &envelope);
}

/* The body (`ms`) of the ID message with which a stock DroneEngage module registers. */
static json_t *introduce(const struct de_module_options *options)
{
	json_t *types = must(json_array());
	json_t *features = must(json_array());

	for (const uint32_t *type = options->types; type && *type; type++)
		json_array_append_new(types, json_integer(*type));
	for (const char *const *feature = options->features; feature && *feature; feature++)
		json_array_append_new(features, json_foreign_text(*feature));
	return json_pack("{ss so so so ss ss sI sb}", "a", options->id, "b",
			 json_foreign_text(options->class_name ?: "gen"), "c", types, "d", features,
			 "e", options->id, "v", muster_version, "u",
			 (json_int_t)(clock_wall_ms() / 1000), "z", true);
}

struct de_module *de_module_define(struct bus *bus, const struct de_module_options *options)
{
	char inbox[BUS_TOPIC_SIZE];

	if (!name_is_valid(options->vehicle) || !name_is_valid(options->id))
		return NULL;

	struct de_module *module = NEW(struct de_module);

	module->bus = bus;
	module->on_message = options->on_message;
	module->context = options->context;
	TEXT_SET(module->id, "%s", options->id);
	TEXT_SET(module->member_topic, DE_TOPIC_MEMBER, options->vehicle, options->id);
	TEXT_SET(module->send_topic, DE_TOPIC_SEND, options->vehicle);
	TEXT_SET(inbox, DE_TOPIC_TO, options->vehicle, options->id);
	module->inbox = bus_subscribe(bus, inbox, on_delivery, module);
	bus_retain_json(bus, module->member_topic, introduce(options), 0);
	return module;
}

void de_module_free(struct de_module *module)
{
	if (!module)
		return;
	bus_clear(module->bus, module->member_topic);
	bus_unsubscribe(module->inbox);
	free(module);
}

static bool send_message(struct de_module *module, struct de_envelope *envelope, const char *target,
			 json_t *body)
{
	size_t length;

	envelope->routing = !target ? DE_INTERMODULE : *target ? DE_INDIVIDUAL : DE_GROUP;
	envelope->has_key = envelope->has_target = true;
	TEXT_SET(envelope->key, "%s", module->id);
	TEXT_SET(envelope->target, "%s", target ?: "");

	char *message = de_envelope_write_json(envelope, body, &length);
	bool sent = bus_publish(module->bus, module->send_topic, message, length);

	free(message);
	return sent;
}

bool de_module_send(struct de_module *module, uint32_t type, const char *target, json_t *body)
{
	return send_message(module, &(struct de_envelope){ .type = type }, target, body);
}

bool de_module_send_binary(struct de_module *module, uint32_t type, const char *target,
			   json_t *body, const void *tail, size_t tail_length)
{
	struct de_envelope envelope = { .type = type,
					.tail = tail ?: (const void *)"",
					.tail_length = tail_length };

	return send_message(module, &envelope, target, body);
}

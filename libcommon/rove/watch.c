#include "libcommon/rove/watch.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct rove_watch {
	struct bus_subscription *subscription;
	rove_message_fn *on_message;
	void *context;
};

void rove_topic(char out[BUS_TOPIC_SIZE], const char *rover, const char *name, const char *id)
{
	text_format(out, BUS_TOPIC_SIZE, "rove.%s.%s%s.%s", rover, name,
		    strchr(name, '.') ? "" : ".*", id);
	for (char *at = out; *at; at++)
		*at = (char)tolower((unsigned char)*at);
}

static double *read_values(const json_t *list, enum rove_type type)
{
	double *values = xcalloc(json_array_size(list) + 1, sizeof(*values));
	const json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		double value = json_is_number(item) ? json_number_value(item) : NAN;

		/* A float is written with only the digits that tell it from its neighbours. */
		values[i] = type == ROVE_FLOAT ? (double)(float)value : value;
	}
	return values;
}

static void on_event(void *context, const struct bus_message *event)
{
	const struct rove_watch *watch = context;
	json_t *json = json_loadb(event->payload, event->length, 0, NULL);
	const json_t *list = json_object_get(json, "values");
	int type = text_index(rove_type_names, json_get_text(json, "type"));

	if (type >= 0) {
		double *values = read_values(list, type);
		const struct rove_message message = {
			.name = json_get_text(json, "name"),
			.id = (uint16_t)json_get_integer(json, "id"),
			.type = type,
			.count = json_array_size(list),
			.values = values,
			.from = json_get_text(json, "from"),
			.by_tcp = json_get_bool(json, "tcp"),
			.suspect = json_object_get(json, "suspect") != NULL,
			.at_ms = event->stamp_ms,
		};

		watch->on_message(watch->context, &message);
		free(values);
	}
	json_decref(json);
}

struct rove_watch *rove_watch(struct bus *bus, const char *rover, const char *packet,
			      rove_message_fn *on_message, void *context)
{
	struct rove_watch *watch = NEW(struct rove_watch);
	char pattern[BUS_TOPIC_SIZE];
	int64_t id;

	if (packet && text_to_integer(packet, &id))
		rove_topic(pattern, rover, "*", packet);
	else
		rove_topic(pattern, rover, packet ?: "*", "*");
	watch->on_message = on_message;
	watch->context = context;
	if (name_is_valid(rover))
		watch->subscription = bus_subscribe(bus, pattern, on_event, watch);
	if (watch->subscription)
		return watch;
	free(watch);
	return NULL;
}

void rove_unwatch(struct rove_watch *watch)
{
	if (watch)
		bus_unsubscribe(watch->subscription);
	free(watch);
}

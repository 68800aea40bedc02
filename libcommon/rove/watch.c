#include "libcommon/rove/watch.h"

#include "libcommon/base/scan.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

struct rove_watch {
	struct bus_subscription *subscription;
	rove_message_fn *on_message;
	void *context;
	locale_t c_locale; /* the program's own may write a comma for the point */
};

void rove_topic(char out[BUS_TOPIC_SIZE], const char *rover, const char *name, const char *id)
{
	text_format(out, BUS_TOPIC_SIZE, "rove.%s.%s%s.%s", rover, name,
		    strchr(name, '.') ? "" : ".*", id);
	for (char *at = out; *at; at++)
		*at = (char)tolower((unsigned char)*at);
}

/* A packet's event as it is scanned. Names are plain, so no text has an escape. */
struct reading {
	struct rove_message message;
	char name[BUS_TOPIC_SIZE], type[16], from[INET_ADDRSTRLEN];
	const char *values, *values_end;
};

static bool is_named(const struct scan_member *member, const char *quoted)
{
	return member->name_length == strlen(quoted) &&
	       memcmp(member->name, quoted, member->name_length) == 0;
}

static void copy_text(const struct scan_member *member, char *out, size_t size)
{
	if (*member->value == '"' && member->value_length - 2 < size)
		*(char *)mempcpy(out, member->value + 1, member->value_length - 2) = '\0';
}

/* The scanner has seen what ends each number, so the payload needs no terminator. */
static void note_member(void *context, const struct scan_member *member)
{
	struct reading *reading = context;

	if (is_named(member, "\"id\"") && isdigit((unsigned char)*member->value)) {
		reading->message.id = (uint16_t)strtoul(member->value, NULL, 10);
	} else if (is_named(member, "\"name\"")) {
		copy_text(member, reading->name, sizeof(reading->name));
	} else if (is_named(member, "\"type\"")) {
		copy_text(member, reading->type, sizeof(reading->type));
	} else if (is_named(member, "\"from\"")) {
		copy_text(member, reading->from, sizeof(reading->from));
	} else if (is_named(member, "\"values\"") && *member->value == '[') {
		reading->values = member->value + 1;
		reading->values_end = member->value + member->value_length - 1;
	}
	reading->message.by_tcp |= is_named(member, "\"tcp\"") && *member->value == 't';
	reading->message.suspect |= is_named(member, "\"suspect\"");
}

/* Returns their count. */
static size_t read_values(const struct rove_watch *watch, const struct reading *reading,
			  double *values, size_t room)
{
	size_t count = 0;

	for (const char *at = reading->values, *end = reading->values_end; at < end && count < room;
	     count++) {
		char *after;
		double value = strtod_l(at, &after, watch->c_locale);

		if (after == at)
			value = NAN;
		/* A float is written with only the digits that tell it from its neighbours. */
		values[count] = reading->message.type == ROVE_FLOAT ? (double)(float)value : value;
		at = (const char *)(memchr(after, ',', (size_t)(end - after)) ?: end) + 1;
	}
	return count;
}

static void on_event(void *context, const struct bus_message *event)
{
	const struct rove_watch *watch = context;
	const char *text = event->payload;
	struct reading reading = {
		.message = { .name = reading.name, .from = reading.from, .at_ms = event->stamp_ms }
	};
	bool whole =
		event->length && scan_object(text, text + event->length, note_member, &reading);
	int type = text_index(rove_type_names, reading.type);

	if (!whole || type < 0 || !reading.values)
		return;

	size_t room = (size_t)(reading.values_end - reading.values) / 2 + 1;
	double *values = xcalloc(room, sizeof(*values));

	reading.message.type = type;
	reading.message.count = read_values(watch, &reading, values, room);
	reading.message.values = values;
	watch->on_message(watch->context, &reading.message);
	free(values);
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
	if (!watch->subscription) {
		free(watch);
		return NULL;
	}
	watch->c_locale = must(newlocale(LC_ALL_MASK, "C", NULL));
	return watch;
}

void rove_unwatch(struct rove_watch *watch)
{
	if (!watch)
		return;
	bus_unsubscribe(watch->subscription);
	freelocale(watch->c_locale);
	free(watch);
}

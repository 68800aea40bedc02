/* The verb that looks at the bus itself. It needs the state folder, and no fleetd. */
#include "fleetd/ctl/modules.h"
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/base/clock.h"
#include "libcommon/de/registry.h"

#include <event2/event.h>
#include <stdlib.h>

struct visit {
	struct ctl *ctl;
	struct event_base *base;
	struct bus *bus;
	bool watching, was_connected;
	int64_t limit, seen; /* messages; a limit of 0 is none */
};

static void on_registry(void *context, json_t *registry, enum bus_outcome outcome)
{
	struct visit *visit = context;

	if (!registry)
		ctl_fail(EXIT_UNREACHABLE, "no list of modules: %s", bus_outcome_text(outcome));
	if (visit->ctl->json)
		ctl_print_json(json_object_get(registry, "modules"));
	else
		modules_print(registry);
	event_base_loopbreak(visit->base);
}

static void print_message(const struct bus_message *message, const json_t *payload, double age)
{
	char time[CLOCK_TEXT_SIZE];

	clock_format(clock_wall_ms(), time);
	screen_print(STYLE_DIM, "%s ", time);
	screen_print(STYLE_BOLD, "%s ", message->topic);
	if (message->orphaned)
		screen_print(STYLE_RED, "(publisher gone) ");
	if (message->retained && words_age_style(age) != STYLE_GREEN)
		screen_print(words_age_style(age), "(%s) ", words_age(age).text);
	if (payload) {
		char *text = json_to_text(payload);

		screen_line(STYLE_PLAIN, "%s", text);
		free(text);
	} else if (message->cleared) {
		screen_line(STYLE_DIM, "(withdrawn)");
	} else {
		screen_line(STYLE_DIM, "(%zu bytes, not JSON)", message->length);
	}
}

static void on_message(void *context, const struct bus_message *message)
{
	struct visit *visit = context;
	struct error error;

	if (visit->limit && visit->seen == visit->limit)
		return;

	json_t *payload =
		message->length ? json_parse(message->payload, message->length, &error) : NULL;
	double age = (double)(clock_now_ms() - message->stamp_ms) / 1000;

	if (visit->ctl->json) {
		json_t *line = json_pack("{so sf sb sb sb sI sO?}", "topic",
					 json_foreign_text(message->topic), "age", age, "retained",
					 message->retained, "orphaned", message->orphaned,
					 "cleared", message->cleared, "bytes",
					 (json_int_t)message->length, "payload", payload);

		ctl_print_json(line);
		json_decref(line);
	} else {
		print_message(message, payload, age);
	}
	json_decref(payload);
	if (fflush(stdout) != 0 || ++visit->seen == visit->limit)
		event_base_loopbreak(visit->base);
}

static void on_state(void *context, enum bus_state state, const char *reason)
{
	struct visit *visit = context;

	if (state != BUS_CONNECTED && !visit->was_connected)
		ctl_fail(EXIT_UNREACHABLE, "no bus in %s: %s", visit->ctl->access.dir, reason);
	else if (state != BUS_CONNECTED)
		ctl_note("the bus is lost: %s", reason);
	else if (visit->was_connected)
		ctl_note("the bus is back");
	else if (!visit->watching)
		de_registry_ask(visit->bus, on_registry, visit);
	visit->was_connected = true;
}

int ctl_bus(struct ctl *ctl)
{
	enum { MODULES, WATCH };
	static const struct ctl_action actions[] = {
		{ "modules", "nothing", 0, 0 },
		{ "watch", "[TOPIC]", 0, 1 },
		{ 0 },
	};
	struct visit visit = { .ctl = ctl };
	const struct flag flags[] = {
		{ "limit", "N", "watch: stop after so many messages", flag_integer, &visit.limit,
		  .min = 1, .max = 1e12, .letter = 'n' },
		{ 0 },
	};

	ctl_parse(ctl, flags);
	visit.watching = ctl_action(ctl, actions) == WATCH;

	const char *topic = visit.watching ? ctl->operands[1] : NULL;

	if (ctl->access.url)
		usage_error(ctl->program, "the bus is local, so give --dir in place of --api");
	visit.base = must(event_base_new());
	visit.bus = bus_open(visit.base, &(struct bus_options){ .dir = ctl->access.dir,
								.class_name = "fleetctl",
								.on_state = on_state,
								.context = &visit,
								.quiet = true });
	if (visit.watching && !bus_subscribe(visit.bus, topic ? topic : ">", on_message, &visit))
		usage_error(ctl->program,
			    "'%s' is no topic: words joined by dots, where * is any one word and a "
			    "last > is all the rest",
			    topic);
	event_base_dispatch(visit.base);
	bus_close(visit.bus);
	event_base_free(visit.base);
	return EXIT_SUCCESS;
}

/* The verb that looks at the bus itself. It needs the state folder, and no fleetd. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/client.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum { REPLY_TIMEOUT_MS = 5000 };

struct visit {
	struct ctl *ctl;
	struct event_base *base;
	struct bus *bus;
	bool watching, was_connected;
	int64_t limit, seen; /* messages; a limit of 0 is none */
};

static void print_modules(const json_t *modules)
{
	static const char *const counts[] = { "received", "sent", "queued_bytes" };
	static const char *const troubles[] = { "dropped", "refused" };
	struct sheet *sheet = sheet_new(
		"lllrrrrrrrl",
		"NAME\tCLASS\tVERSION\tPID\tUP\tIN\tOUT\tQUEUED\tDROPPED\tREFUSED\tFEATURES");

	for (size_t i = 0; i < json_array_size(modules); i++) {
		const json_t *module = json_array_get(modules, i);

		sheet_add(sheet, INK_PLAIN, "%s", words_member(module, "name"));
		sheet_add(sheet, INK_PLAIN, "%s", words_member(module, "class"));
		sheet_add(sheet, INK_PLAIN, "%s", words_member(module, "version"));
		sheet_add(sheet, INK_PLAIN, "%s",
			  words_number(json_get_number(module, "pid"), 0, "").text);
		sheet_add(sheet, INK_PLAIN, "%s",
			  words_duration(json_get_number(module, "connected_s")).text);
		for (size_t k = 0; k < ARRAY_LEN(counts); k++)
			sheet_add(sheet, INK_PLAIN, "%s",
				  words_number(json_get_number(module, counts[k]), 0, "").text);
		for (size_t k = 0; k < ARRAY_LEN(troubles); k++) {
			double count = json_get_number(module, troubles[k]);

			sheet_add(sheet, count > 0 ? INK_AMBER : INK_PLAIN, "%s",
				  words_number(count, 0, "").text);
		}
		sheet_add(sheet, INK_PLAIN, "%s",
			  words_list(json_object_get(module, "features")).text);
	}
	sheet_print(sheet);
}

static void on_modules(void *context, const struct bus_reply *reply)
{
	struct visit *visit = context;
	json_t *modules = json_object_get(reply->json, "modules");

	if (!modules)
		ctl_fail(EXIT_UNREACHABLE, "no list of modules: %s",
			 bus_outcome_text(reply->outcome));
	ctl_show(visit->ctl, json_incref(modules), print_modules);
	event_base_loopbreak(visit->base);
}

static void print_message(const struct bus_message *message, const json_t *payload, double age)
{
	char time[CLOCK_TEXT_SIZE];

	clock_format(clock_wall_ms(), time);
	screen_print(INK_DIM, "%s ", time);
	screen_print(INK_BOLD, "%s ", message->topic);
	if (message->orphaned)
		screen_print(INK_RED, "(publisher gone) ");
	if (message->retained && words_age_ink(age) != INK_GREEN)
		screen_print(words_age_ink(age), "(%s) ", words_age(age).text);
	if (payload) {
		char *text = json_to_text(payload);

		screen_line(INK_PLAIN, "%s", text);
		free(text);
	} else if (message->cleared) {
		screen_line(INK_DIM, "(withdrawn)");
	} else {
		screen_line(INK_DIM, "(%zu bytes, not JSON)", message->length);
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
	const struct bus_request request = { BUS_BROKER, BUS_VERB_MODULES, REPLY_TIMEOUT_MS,
					     .on_reply = on_modules, .context = visit };

	if (state != BUS_CONNECTED && !visit->was_connected)
		ctl_fail(EXIT_UNREACHABLE, "no bus in %s: %s", visit->ctl->access.dir, reason);
	else if (state != BUS_CONNECTED)
		ctl_note("the bus is lost: %s", reason);
	else if (visit->was_connected)
		ctl_note("the bus is back");
	else if (!visit->watching)
		bus_request_json(visit->bus, &request, NULL);
	visit->was_connected = true;
}

int ctl_bus(struct ctl *ctl)
{
	struct visit visit = { .ctl = ctl };
	const struct flag flags[] = {
		{ "limit", "N", "watch: stop after so many messages", flag_integer, &visit.limit,
		  .min = 1, .max = 1e12, .letter = 'n' },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	const char *action = ctl->operands[0] ? ctl->operands[0] : "modules";
	const char *topic = ctl->operands[0] ? ctl->operands[1] : NULL;

	visit.watching = strcmp(action, "watch") == 0;
	if (!visit.watching && (strcmp(action, "modules") != 0 || topic))
		usage_error(ctl->program, "expected %s", ctl->verb->operands);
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

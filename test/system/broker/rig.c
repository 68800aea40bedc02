#include "test/system/broker/rig.h"

#include <event2/event.h>

struct bus_rig bus_rig;
static struct rig_client clients[8];
static size_t client_count;

void bus_rig_start(const char *silence_s)
{
	bus_rig.dir = test_folder();
	bus_rig.base = event_base_new();
	bus_rig.brokerd = process_start(bus_rig.dir, ARGS("brokerd", "--silence", silence_s));
	process_cap_memory(bus_rig.brokerd, 512);
}

void bus_rig_finish(void)
{
	process_stop_all();
	for (size_t i = 0; i < client_count; i++)
		bus_rig_leave(&clients[i]);
	event_base_free(bus_rig.base);
}

static PRINTF_LIKE(2, 3) void note(struct rig_client *client, const char *format, ...)
{
	size_t used = strlen(client->notes);
	va_list args;

	va_start(args, format);
	text_vformat(client->notes + used, sizeof(client->notes) - used, format, args);
	va_end(args);
}

static void note_state(void *context, enum bus_state state, const char *reason)
{
	if (state == BUS_REFUSED)
		note(context, "refused: %s;", reason);
	else
		note(context, "%s;", state == BUS_CONNECTED ? "connected" : "lost");
}

void bus_rig_note_message(void *context, const struct bus_message *message)
{
	note(context, "%s=%.*s%s%s%s;", message->topic, (int)message->length,
	     (const char *)message->payload, message->retained ? " state" : "",
	     message->orphaned ? " orphaned" : "", message->cleared ? " cleared" : "");
}

void bus_rig_note_peer(void *context, const struct bus_peer *peer)
{
	note(context, "%c%s %s %s %s;", peer->present ? '+' : '-', peer->name, peer->class_name,
	     peer->version, json_string_value(json_array_get(peer->features, 0)));
}

void bus_rig_note_reply(void *context, const struct bus_reply *reply)
{
	if (reply->outcome == BUS_ANSWERED)
		note(context, "answer %.*s;", (int)reply->length, (const char *)reply->payload);
	else
		note(context, "%s: %s;",
		     bus_outcome_not_delivered(reply->outcome) ? "not sent" : "unknown",
		     bus_outcome_text(reply->outcome));
}

static void echo(void *context, struct bus_call *call)
{
	note(context, "%s from %s (%s);", call->verb, call->sender, call->sender_class);
	bus_answer(call, call->payload, call->length);
}

static void hold(void *context, struct bus_call *call)
{
	((struct rig_client *)context)->held = call;
}

struct rig_client *bus_rig_open(const char *name)
{
	ck_assert_uint_lt(client_count, ARRAY_LEN(clients));

	struct rig_client *client = &clients[client_count++];

	client->bus = bus_open(bus_rig.base, &(struct bus_options){ .dir = bus_rig.dir,
								    .name = name,
								    .class_name = "test",
								    .version = "7",
								    .features = ARGS("gps"),
								    .on_state = note_state,
								    .context = client,
								    .quiet = true });
	bus_serve(client->bus, "echo", echo, client);
	bus_serve(client->bus, "command", echo, client);
	bus_serve(client->bus, "hold", hold, client);
	return client;
}

struct rig_client *bus_rig_join(const char *name)
{
	struct rig_client *client = bus_rig_open(name);

	bus_rig_expect(client, "connected;");
	return client;
}

void bus_rig_leave(struct rig_client *client)
{
	bus_close(client->bus);
	client->bus = NULL;
}

struct bus_pending *bus_rig_ask(struct rig_client *client, const char *to, const char *verb,
				const char *text, int64_t timeout_ms)
{
	const struct bus_request request = {
		to, verb, timeout_ms, false, bus_rig_note_reply, client
	};

	return bus_request(client->bus, &request, text, strlen(text));
}

static void keep_json(void *context, const struct bus_reply *reply)
{
	ck_assert_int_eq(reply->outcome, BUS_ANSWERED);
	*(json_t **)context = json_incref(reply->json);
}

int64_t bus_rig_counter(struct rig_client *asker, const char *name, const char *key)
{
	json_t *answer = NULL, *module;
	const struct bus_request request = { BUS_BROKER, BUS_VERB_MODULES, 20000,
					     false,	 keep_json,	   &answer };
	int64_t value = -1;
	size_t index;

	bus_request_json(asker->bus, &request, NULL);
	RIG_UNTIL(answer);
	json_array_foreach(json_object_get(answer, "modules"), index, module)
		if (strcmp(json_get_text(module, "name"), name) == 0)
			value = json_get_integer(module, key);
	json_decref(answer);
	return value;
}

void bus_rig_subscribe(struct rig_client *client, const char *pattern)
{
	ck_assert(bus_subscribe(client->bus, pattern, bus_rig_note_message, client));
	ck_assert_int_gt(bus_rig_counter(client, bus_name(client->bus), "subscriptions"), 0);
}

static size_t count_notes(const char *notes)
{
	size_t count = 0;

	for (; *notes; notes++)
		count += *notes == ';';
	return count;
}

void bus_rig_expect(struct rig_client *client, const char *notes)
{
	int64_t give_up_ms = clock_now_ms() + 20000;

	while (count_notes(client->notes) < count_notes(notes) && clock_now_ms() < give_up_ms)
		test_run_loop_once(bus_rig.base);
	ck_assert_str_eq(client->notes, notes);
	client->notes[0] = '\0';
}

/* Plays the modules' and the cloud's side of a recording of de_comm to a hub and a unit, at its own
 * times, and expects de_comm's side but for its faults. */
#include "broker/de/hub.h"
#include "test/support/fixture.h"
#include "test/support/network.h"
#include "test/unit/broker/uplink_sandbox.h"

#include <sodium.h>
#include <stdlib.h>

/* When the recording's third module stopped, and its link was cut. */
enum { STOPPED_MS = 10000, CUT_MS = 17000 };

static const struct fault {
	int64_t t_ms;
	const char *part;
} faults[] = {
	{ 3856, "not allowed" },    /* a notice for each message that a barred module misses */
	{ 5263, "\"tg\":\"_SYS_" }, /* it asks the server for a unit ID */
	{ 5304, "\"tg\":\"_SYS_" },
};

static const char *const modules[] = { "fcb1", "cam1", "noserial", NULL };

static struct hub hub;
static struct unit *const unit = &sandbox.unit;
static json_t *recorded, *produced; /* "PEER MESSAGE", in order */
static json_t *repeated_ids;	    /* by module */
static int64_t start_ms, ping_t;

static const char *comparable(const char *bytes, size_t length)
{
	size_t head = strnlen(bytes, length);
	json_t *json = must(json_loadb(bytes, head, 0, NULL)), *body = json_object_get(json, "ms");
	int64_t type = json_get_integer(json, "mt");
	char tail[64];

	if (type == DE_TYPE_UNIT_ID && !json_get_bool(body, "GS"))
		ck_assert(!json_object_del(body, "T") && !json_object_del(body, "dv"));
	if (type == DE_TYPE_MODULE_ID)
		ck_assert(!json_object_del(body, "e") && !json_object_del(body, "u"));
	if (type == DE_TYPE_PING)
		ck_assert(!json_object_del(body, "t"));
	/* Of a notice's words, only the module's name must agree. */
	if (type == DE_TYPE_NOTICE) {
		const char *name = json_get_text(body, "DS") + strlen("module ");

		json_object_set_new(body, "DS", json_stringn(name, strcspn(name, " ")));
	}

	char *sorted = json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS);
	const char *text = test_text(
		"%s%s", sorted,
		sodium_bin2hex(tail, sizeof(tail), (const uint8_t *)bytes + head, length - head));

	free(sorted);
	json_decref(json);
	return text;
}

static void add(json_t *list, const char *peer, const char *text)
{
	json_array_append_new(list, json_sprintf("%s %s", peer, text));
}

/* de_comm does not escape the account. */
static void call(void *context UNUSED, const char *form)
{
	const char *ours =
		test_text("acc=unit%%40example.com&pwd=example&gr=1&app=de&ver=%s&ex=de&at=d",
			  muster_version);

	add(produced, "auth",
	    strcmp(form, ours) != 0
		    ? form
		    : "acc=unit@example.com&pwd=example&gr=1&app=de&ver=4.0.0.1&ex=de&at=d");
}

static void dial(void *context UNUSED, const struct endpoint *server, const char *target)
{
	ck_assert_str_eq(test_text("%s:%u", server->host, server->port), "127.0.0.1:9966");
	add(produced, "server", test_text("GET %s", target));
}

static void to_cloud(void *context UNUSED, const void *bytes, size_t length, bool binary,
		     bool bulk UNUSED)
{
	ck_assert(binary == (strlen(bytes) < length));
	if (strstr(bytes, "\"mt\":9005"))
		ping_t = sandbox.now_ms * 1000;
	add(produced, "server", comparable(bytes, length));
}

static void to_modules(void *context UNUSED, const void *bytes, size_t length)
{
	struct de_envelope envelope;

	ck_assert(!de_envelope_parse(bytes, length, &envelope));
	hub_take_down(&hub, &envelope, bytes, length);
}

static void publish(void *context UNUSED, json_t *state)
{
	hub_set_uplink(&hub, json_incref(state), true);
}

static void deliver(void *context UNUSED, struct hub_module *to, const void *bytes, size_t length,
		    bool given UNUSED)
{
	add(produced, to->id, comparable(bytes, length));
}

static void to_uplink(void *context UNUSED, bool cloud, const void *bytes, size_t length)
{
	if (cloud)
		unit_take_up(unit, bytes, length);
	else
		unit_take_special(unit, bytes, length, sandbox.now_ms);
}

static void notice(void *context UNUSED, enum hub_severity severity, const char *text)
{
	unit_notice(unit, "", severity, "%s", text);
}

static void cut_off(void *context UNUSED, struct hub_module *module UNUSED, bool forgotten UNUSED)
{
}

static void settle(void)
{
	json_t *port = hub_describe(&hub);

	unit_take_modules(unit, json_object_get(port, "modules"), sandbox.now_ms);
	json_decref(port);
}

static void from_module(const char *peer, const char *bytes, size_t length)
{
	const struct address source = network_address(test_text("127.0.0.1:%d", *peer));
	struct de_envelope envelope;

	ck_assert(!de_envelope_parse(bytes, length, &envelope));
	hub_take(&hub, &source, &envelope, bytes, length, sandbox.now_ms);
	if (envelope.type == DE_TYPE_MODULE_ID)
		json_object_set_new(repeated_ids, peer, json_stringn(bytes, length));
	settle();
}

/* Adds what the recording leaves out: the modules' IDs, and pongs. */
static void pass_until(int64_t t_ms)
{
	while (sandbox.now_ms + UNIT_TICK_MS <= start_ms + t_ms) {
		sandbox_pass(UNIT_TICK_MS);
		if (ping_t && sandbox.now_ms < start_ms + CUT_MS)
			sandbox_from_cloud(test_text("{'ty':'s','mt':9005,'ms':{'t':%lld}}",
						     (long long)ping_t));
		ping_t = 0;
		if (sandbox.now_ms > start_ms + STOPPED_MS)
			json_object_del(repeated_ids, "noserial");
		for (const char *const *peer = modules; *peer; peer++) {
			const char *id = test_text("%s", json_get_text(repeated_ids, *peer));

			if (*id)
				from_module(*peer, id, strlen(id));
		}
		hub_expire(&hub, sandbox.now_ms);
		settle();
	}
}

static void from_cloud(const char *peer, const char *bytes, size_t length)
{
	json_t *reply = json_loads(bytes, 0, NULL);

	if (strcmp(peer, "server") == 0)
		unit_take_cloud(unit, bytes, length, sandbox.now_ms);
	else if (json_object_get(reply, "cs"))
		unit_take_login(unit, reply, "", sandbox.now_ms);
	else
		unit_take_licence(unit, reply, sandbox.now_ms);
	json_decref(reply);
}

static void expect(const json_t *row, const char *bytes, size_t length)
{
	const char *peer = json_get_text(row, "peer"), *kind = json_get_text(row, "kind");

	for (size_t i = 0; i < ARRAY_LEN(faults); i++)
		if (faults[i].t_ms == json_get_integer(row, "t_ms") &&
		    strstr(bytes, faults[i].part))
			return;
	/* It adds a NUL to a picture. */
	length -= strstr(bytes, "\"mt\":1006") != NULL;
	add(recorded, peer,
	    strcmp(kind, "http") == 0	   ? bytes
	    : strcmp(kind, "ws_open") == 0 ? json_get_text(row, "line")
					   : comparable(bytes, length));
}

static void play(const json_t *row)
{
	const char *hex = json_get_text(row, "hex"), *peer = json_get_text(row, "peer");
	size_t header = *json_get_text(row, "kind") ? 0 : 2, length;
	char bytes[4096] = "";

	ck_assert(!sodium_hex2bin((uint8_t *)bytes, sizeof(bytes) - 1, hex, strlen(hex), NULL,
				  &length, NULL));
	pass_until(json_get_integer(row, "t_ms"));
	if (strcmp(json_get_text(row, "dir"), "from_broker") == 0)
		expect(row, bytes + header, length - header);
	else if (header)
		from_module(peer, bytes + header, length - header);
	else
		from_cloud(peer, bytes, length);
}

static bool is_periodic(const char *line)
{
	return strstr(line, "\"mt\":1004") || strstr(line, "\"mt\":9100") ||
	       strstr(line, "\"mt\":9005");
}

/* One peer's lines; of a periodic message, only the first in each of its forms. */
static const char *story(const json_t *list, const char *peer, bool periodic)
{
	const char *lines = "";

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *line = json_string_value(json_array_get(list, i));

		if (strncmp(line, peer, strlen(peer)) == 0 && is_periodic(line) == periodic &&
		    !(periodic && strstr(lines, line)))
			lines = test_text("%s%s\n", lines, line);
	}
	return lines;
}

static void compare(const char *peer)
{
	const char *ours = story(produced, peer, true);

	ck_assert_str_eq(story(produced, peer, false), story(recorded, peer, false));
	for (const char *line = story(recorded, peer, true); *line; line = strchr(line, '\n') + 1) {
		const char *wanted = test_text("%.*s", (int)strcspn(line, "\n"), line);

		ck_assert_msg(strstr(ours, wanted), "never sent: %s", wanted);
	}
}

START_TEST(does_as_de_comm_did)
{
	static const struct hub_actions hub_actions = { deliver, to_uplink, notice, cut_off };
	static struct unit_actions actions;

	sandbox_open();
	recorded = json_array();
	produced = json_array();
	repeated_ids = json_object();
	hub = (struct hub){ .actions = &hub_actions, .identity.module_id = "COMM_MAIN" };
	actions = *unit->actions;
	actions.log_in = actions.check_licence = call;
	actions.dial = dial;
	actions.to_cloud = to_cloud;
	actions.to_modules = to_modules;
	actions.publish = publish;
	unit->actions = &actions;
	unit->identity = (struct unit_identity){ "1200345", "rover_one", "bench unit" };
	unit->settings.account = "unit@example.com";
	unit->settings.access_code = "example";
	start_ms = sandbox.now_ms;
	sandbox_start();

	for (const char *line = fixture_text("test/fixtures/de/uplink.jsonl"); *line;
	     line = strchr(line, '\n') + 1) {
		json_t *row = must(json_loadb(line, strcspn(line, "\n"), 0, NULL));

		play(row);
		sandbox_settle();
		json_decref(row);
	}
	ck_assert_uint_eq(json_array_size(recorded), 51);
	compare("auth");
	compare("server");
	for (const char *const *peer = modules; *peer; peer++)
		compare(*peer);
	ck_assert_str_eq(sandbox_take(sandbox.disk), "rover_1b 1200345");
	hub_clear(&hub);
	sandbox_close();
	json_decref(recorded);
	json_decref(produced);
	json_decref(repeated_ids);
}
END_TEST

TEST_MAIN(60, ONCE(does_as_de_comm_did))

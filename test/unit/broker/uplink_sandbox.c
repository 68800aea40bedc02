#include "test/unit/broker/uplink_sandbox.h"

#include "libcommon/daemon/log.h"

#include <stdlib.h>

struct sandbox sandbox;

static void note(json_t *list, const char *text)
{
	json_array_append_new(list, json_string(test_swap(text, '"', '\'')));
}

const char *sandbox_take(json_t *list)
{
	const char *lines = "";

	for (size_t i = 0; i < json_array_size(list); i++)
		lines = test_text("%s%s%s", lines, i ? "\n" : "",
				  json_string_value(json_array_get(list, i)));
	json_array_clear(list);
	return lines;
}

static void call(void *context UNUSED, const char *form)
{
	note(sandbox.calls, form);
}

static void dial(void *context UNUSED, const struct endpoint *server, const char *target)
{
	note(sandbox.calls, test_text("%s:%u%s", server->host, server->port, target));
}

static void hang_up(void *context UNUSED, bool gently UNUSED)
{
	sandbox.ping_t = 0;
}

static void to_cloud(void *context UNUSED, const void *bytes, size_t length, bool binary UNUSED,
		     bool bulk UNUSED)
{
	struct de_envelope envelope;

	ck_assert(!de_envelope_parse(bytes, length, &envelope));

	json_t *body = de_envelope_body(&envelope);

	if (envelope.type == DE_TYPE_PING)
		sandbox.ping_t = json_get_integer(body, "t");
	else
		note(sandbox.cloud, test_text("%.*s", (int)length, (const char *)bytes));
	json_decref(body);
}

static void to_modules(void *context UNUSED, const void *bytes, size_t length)
{
	note(sandbox.modules, test_text("%.*s", (int)length, (const char *)bytes));
}

static void publish(void *context UNUSED, json_t *state)
{
	json_decref(sandbox.state);
	sandbox.state = json_incref(state);
}

static void command(void *context UNUSED, const struct command *given, const char *party UNUSED)
{
	sandbox.commands++;
	sandbox.command = *given;
}

static bool power(void *context UNUSED, enum unit_power kind UNUSED, const char *party UNUSED,
		  struct error *error UNUSED)
{
	sandbox.powers++;
	return true;
}

static bool store(void *context UNUSED, const struct unit_change *change,
		  struct error *error UNUSED)
{
	sandbox.change = *change;
	sandbox.storing = true;
	json_incref(change->plan);
	return true;
}

static void record(void *context UNUSED, json_t *entry)
{
	sandbox.entry = entry;
}

void sandbox_settle(void)
{
	static const struct error full = { "the disk is full" };
	const struct unit_change *change = &sandbox.change;

	if (sandbox.storing) {
		sandbox.storing = false;
		if (!sandbox.disk_full && change->renames)
			note(sandbox.disk,
			     test_text("%s %s", change->identity.name, change->identity.party_id));
		else if (!sandbox.disk_full)
			note(sandbox.disk, change->plan ? "plan" : "no plan");
		unit_take_stored(&sandbox.unit, change, sandbox.disk_full ? &full : NULL);
		json_decref(change->plan);
	}
	while (sandbox.entry) {
		if (!sandbox.arbiter_away)
			note(sandbox.activity, json_get_text(sandbox.entry, "message"));
		sandbox.entry = NULL;
		unit_take_receipt(&sandbox.unit, !sandbox.arbiter_away);
	}
}

void sandbox_open(void)
{
	static const struct unit_actions actions = { call,     call,	   dial,    hang_up,
						     to_cloud, to_modules, publish, command,
						     power,    store,	   record };

	log_set_level(LOG_LEVEL_ERROR);
	sandbox.now_ms = 1000000;
	sandbox.pongs = true;
	sandbox.cloud = json_array();
	sandbox.modules = json_array();
	sandbox.calls = json_array();
	sandbox.disk = json_array();
	sandbox.activity = json_array();
	sandbox.unit.actions = &actions;
	sandbox.unit.identity = (struct unit_identity){ "7", "one", "a unit" };
	sandbox.unit.settings = (struct unit_settings){ .vehicle = "craft",
							.group = "1",
							.authenticator = { "auth.invalid", 1 },
							.account = "a+b@example.com",
							.access_code = "x&y=z",
							.ping_ms = 1500,
							.silence_ms = 10000,
							.login_gap_ms = 10000 };
}

void sandbox_start(void)
{
	unit_start(&sandbox.unit, sandbox.now_ms);
}

void sandbox_close(void)
{
	unit_clear(&sandbox.unit);
	json_decref(sandbox.cloud);
	json_decref(sandbox.modules);
	json_decref(sandbox.calls);
	json_decref(sandbox.disk);
	json_decref(sandbox.activity);
	json_decref(sandbox.state);
}

json_t *sandbox_json(const char *text)
{
	json_t *json = json_loads(test_requote(text), 0, NULL);

	ck_assert_msg(json, "not JSON: %s", text);
	return json;
}

void sandbox_from_cloud(const char *text)
{
	unit_take_cloud(&sandbox.unit, test_requote(text), strlen(text), sandbox.now_ms);
	sandbox_settle();
}

void sandbox_from_module(uint32_t type, const char *body)
{
	const char *text = test_text("{'ty':'uv','mt':%u,'ms':%s}", type, body);

	unit_take_special(&sandbox.unit, test_requote(text), strlen(text), sandbox.now_ms);
}

void sandbox_list_modules(const char *list)
{
	json_t *modules = sandbox_json(list);

	unit_take_modules(&sandbox.unit, modules, sandbox.now_ms);
	json_decref(modules);
}

void sandbox_ask(const char *sender, uint32_t permissions, uint32_t type, const char *body)
{
	sandbox_from_cloud(test_text("{'ty':'i','sd':'%s','tg':'7','p':%u,'mt':%u,'ms':%s}", sender,
				     permissions, type, body));
}

void sandbox_go_online(void)
{
	json_t *reply = sandbox_json("{'e':0,'sid':'S','cs':{'f':'K','g':'server.invalid','h':2}}");

	ck_assert_int_eq(sandbox.unit.line.phase, UNIT_LOGGING_IN);
	unit_take_login(&sandbox.unit, reply, "", sandbox.now_ms);
	json_decref(reply);
	sandbox_from_cloud("{'ty':'s','mt':9007,'ms':{'s':'OK:connected'}}");
	sandbox_ask("gcs", UINT32_MAX, DE_TYPE_UNIT_ID, "{'GS':true,'VT':999}");
	json_array_clear(sandbox.cloud);
	json_array_clear(sandbox.modules);
}

void sandbox_open_online(void)
{
	sandbox_open();
	sandbox_start();
	sandbox_go_online();
}

void sandbox_pass(int64_t ms)
{
	for (; ms > 0; ms -= UNIT_TICK_MS) {
		sandbox.now_ms += UNIT_TICK_MS;
		unit_tick(&sandbox.unit, sandbox.now_ms);
		sandbox_settle();
		if (sandbox.pongs && sandbox.ping_t)
			sandbox_from_cloud(test_text("{'ty':'s','mt':9005,'ms':{'t':%lld}}",
						     (long long)sandbox.ping_t));
		sandbox.ping_t = 0;
	}
}

struct vehicle_status sandbox_status(void)
{
	return (struct vehicle_status){ .at_ms = sandbox.now_ms,
					.kind = KIND_MULTIROTOR,
					.armed = TRUTH_YES,
					.landed = TRUTH_NO,
					.mode = MODE_HOLD };
}

struct telemetry sandbox_telemetry(void)
{
	struct telemetry now = telemetry_unknown();

	now.position.at_ms = now.height.at_ms = now.home.at_ms = now.gps.at_ms = sandbox.now_ms;
	now.position.point = now.home.point = (struct geo_point){ 47, 8 };
	now.position.altitude = 470;
	now.height.above_home = 20;
	now.gps.fix = 3;
	now.gps.satellites = 12;
	return now;
}

void sandbox_report(void)
{
	struct vehicle_status status = sandbox_status();
	struct telemetry telemetry = sandbox_telemetry();

	unit_take_telemetry(&sandbox.unit, &telemetry);
	unit_take_status(&sandbox.unit, &status, true, sandbox.now_ms);
}

/* Getting online and staying there: login, greeting, pings and backoff. It never gives up. */
#include "broker/uplink/parts.h"
#include "libcommon/base/backoff.h"
#include "libcommon/base/params.h"
#include "libcommon/daemon/log.h"
#include "libcommon/http/http.h"

#include <stdlib.h>

enum { LONGEST_IN_GAPS = 8, OPENING_MS = 30000, LATE_MS = 3000 };

void unit_publish(struct unit *unit)
{
	json_t *state = json_pack("{si so so sI so}", "state", (int)unit->line.state, "party_id",
				  json_foreign_text(unit->identity.party_id), "group",
				  json_foreign_text(unit->settings.group), "failed_logins",
				  (json_int_t)unit->line.failed_logins, "licences",
				  json_copy(unit->licences.verdicts));

	unit->actions->publish(unit->context, state);
	json_decref(state);
}

static void show(struct unit *unit, enum de_uplink_state state)
{
	unit->line.state = state;
	unit_publish(unit);
}

static bool has_cloud(const struct unit *unit)
{
	return *unit->settings.authenticator.host || *unit->settings.local_server.host;
}

static void enter(struct unit *unit, enum unit_phase phase)
{
	unit->line.phase = phase;
	unit->line.heard_ms = unit->now_ms;
}

static void dial(struct unit *unit, const struct endpoint *server, const char *key,
		 const char *more)
{
	char *escaped_key = http_escape(key), *party = http_escape(unit->identity.party_id);
	char *target = xasprintf("/?f=%s&s=%s%s", escaped_key, party, more);

	enter(unit, UNIT_DIALLING);
	unit->actions->dial(unit->context, server, target);
	free(target);
	free(party);
	free(escaped_key);
}

static void log_in(struct unit *unit)
{
	const struct unit_settings *settings = &unit->settings;
	char *account = http_escape(settings->account), *code = http_escape(settings->access_code);
	char *group = http_escape(settings->group);
	char *form = xasprintf("acc=%s&pwd=%s&gr=%s&app=de&ver=%s&ex=de&at=d", account, code, group,
			       muster_version);

	enter(unit, UNIT_LOGGING_IN);
	unit->actions->log_in(unit->context, form);
	free(form);
	free(group);
	free(code);
	free(account);
}

static void try_to_connect(struct unit *unit)
{
	unit->line.tried_ms = unit->now_ms;
	if (*unit->settings.local_server.host)
		dial(unit, &unit->settings.local_server, "local", "&at=d");
	else
		log_in(unit);
}

/* The authenticator allows an address ten logins a minute. */
static void hang_up(struct unit *unit, bool gently)
{
	struct unit_line *line = &unit->line;
	int64_t first_ms = unit->settings.login_gap_ms;
	double gap_ms = (double)backoff_ms(first_ms, LONGEST_IN_GAPS * first_ms, line->failures);

	unit->actions->hang_up(unit->context, gently);
	json_decref(unit->licences.asked);
	unit->licences.asked = NULL;
	*line->session = '\0';
	line->phase = UNIT_WAITING;
	line->retry_ms = line->tried_ms + (int64_t)(gap_ms * (1 + unit->settings.spread / 4));
}

void unit_lose_line(struct unit *unit, const char *problem, int64_t now_ms)
{
	struct unit_line *line = &unit->line;

	unit->now_ms = now_ms;
	log_at(unit_text_is(problem, line->problem.text) ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING,
	       "offline, and will keep trying: %s", problem);
	error_set(&line->problem, "%s", problem);
	line->failed_logins += line->phase == UNIT_LOGGING_IN;
	hang_up(unit, false);
	line->failures++;
	show(unit, DE_UPLINK_ERROR);
}

/* The authenticator's `e` is the verdict, whatever the HTTP status. */
static bool read_login(const json_t *reply, struct endpoint *server, struct error *error)
{
	const json_t *code = json_object_get(reply, "e"), *offer = json_object_get(reply, "cs");
	double port;

	if (!json_is_integer(code))
		return FAIL(error, "the answer to the login is not a DroneEngage authenticator's");
	if (json_integer_value(code))
		return FAIL(error, "the login was refused with code %lld: %s",
			    json_integer_value(code), json_get_text(reply, "em"));
	if (!*json_get_text(offer, "g") || !*json_get_text(offer, "f") ||
	    !params_number(json_object_get(offer, "h"), &port) || port < 1 || port > UINT16_MAX)
		return FAIL(error, "the authenticator named no server");
	TEXT_SET(server->host, "%s", json_get_text(offer, "g"));
	server->port = (uint16_t)port;
	return true;
}

void unit_take_login(struct unit *unit, const json_t *reply, const char *problem, int64_t now_ms)
{
	struct endpoint server;
	struct error error;

	unit->now_ms = now_ms;
	if (!reply || !read_login(reply, &server, &error)) {
		unit_lose_line(unit, reply ? error.text : problem, now_ms);
		return;
	}
	TEXT_SET(unit->line.session, "%s", json_get_text(reply, "sid"));
	dial(unit, &server, json_get_text(json_object_get(reply, "cs"), "f"), "");
	unit_licences_renew(unit);
}

static void take_greeting(struct unit *unit, const char *text)
{
	struct unit_line *line = &unit->line;
	struct error error;

	if (strncmp(text, "OK", 2) != 0) {
		error_set(&error, "the server turned the unit away: %s", text);
		unit_lose_line(unit, error.text, unit->now_ms);
		return;
	}
	log_info("online as party %s", unit->identity.party_id);
	enter(unit, UNIT_ONLINE);
	*line->problem.text = '\0';
	line->failures = 0;
	line->connections++;
	line->current_ms = unit->now_ms;
	line->ping_ms = unit->now_ms + unit->settings.ping_ms;
	show(unit, DE_UPLINK_ONLINE);
	unit_ask_for_id(unit, "");
	unit_send_id(unit, "");
	unit_send_home(unit, "");
}

void unit_line_take_system(struct unit *unit, const struct de_envelope *envelope)
{
	json_t *body = de_envelope_body(envelope);
	int64_t asked_ms = json_get_integer(body, "t") / 1000;

	if (envelope->type == DE_TYPE_CONNECTED && unit->line.phase == UNIT_DIALLING)
		take_greeting(unit, json_get_text(body, "s"));
	if (envelope->type == DE_TYPE_PING && asked_ms > unit->line.current_ms &&
	    asked_ms <= unit->now_ms)
		unit->line.current_ms = asked_ms;
	json_decref(body);
}

/* The stream keeps its order, so whatever comes now was sent after the last pong. */
bool unit_line_is_behind(const struct unit *unit)
{
	return unit->now_ms - unit->line.current_ms > unit->settings.ping_ms + LATE_MS;
}

void unit_note_progress(struct unit *unit, int64_t now_ms)
{
	unit->line.heard_ms = now_ms;
}

void unit_line_switch(struct unit *unit, bool on, int64_t for_ms)
{
	struct unit_line *line = &unit->line;

	line->switch_ms = for_ms ? unit->now_ms + for_ms : 0;
	if (line->off == !on || !has_cloud(unit))
		return;
	log_info("the uplink is switched %s", on ? "on" : "off");
	line->off = !on;
	if (!on) {
		unit_send(unit, "", DE_TYPE_LINE_STATUS, json_pack("{sb}", "ws", false));
		hang_up(unit, true);
	}
	show(unit, on ? DE_UPLINK_CONNECTING : DE_UPLINK_DISCONNECTED);
}

void unit_line_restart(struct unit *unit)
{
	hang_up(unit, true);
	TEXT_SET(unit->identity.party_id, "%s", unit->next_party_id);
	show(unit, DE_UPLINK_CONNECTING);
}

void unit_line_start(struct unit *unit)
{
	unit->line.off = !has_cloud(unit);
	show(unit, unit->line.off ? DE_UPLINK_DISCONNECTED : DE_UPLINK_CONNECTING);
	unit_line_tick(unit);
}

void unit_line_tick(struct unit *unit)
{
	struct unit_line *line = &unit->line;
	int64_t now_ms = unit->now_ms;
	bool online = line->phase == UNIT_ONLINE;

	if (line->switch_ms && now_ms >= line->switch_ms) {
		unit_line_switch(unit, line->off, 0);
	} else if (line->phase == UNIT_WAITING) {
		if (!line->off && now_ms >= line->retry_ms)
			try_to_connect(unit);
	} else if (now_ms - line->heard_ms >= (online ? unit->settings.silence_ms : OPENING_MS)) {
		unit_lose_line(unit, "the server has gone silent", now_ms);
	} else if (online && now_ms >= line->ping_ms) {
		line->ping_ms = now_ms + unit->settings.ping_ms;
		unit_send_system(unit, DE_TYPE_PING,
				 json_pack("{sI}", "t", (json_int_t)now_ms * 1000));
	}
}

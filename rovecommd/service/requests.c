/* What an operator in control may do to the rover: the requests that jobd passes on, and the frames
 * of a stream that it has granted. RoveComm acknowledges nothing, so these answers say "sent". */
#include "libcommon/base/clock.h"
#include "rovecommd/service/rovecommd.h"

#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A setting is harmless to repeat, and one packet is easily lost. */
enum { SETTING_COPIES = 3 };

#define SEARCH_RADIUS_M 10.0

void rovecommd_answer(struct bus_call *call, bool ok, const char *format, ...)
{
	char message[2 * sizeof(struct error)];
	va_list args;

	va_start(args, format);
	text_vformat(message, sizeof(message), format, args);
	va_end(args);
	bus_answer_json(call,
			json_pack("{sb so}", "ok", ok, "message", json_foreign_text(message)));
}

static json_t *payload_of(struct bus_call *call)
{
	return json_object_get(bus_call_json(call), "payload");
}

/* Packets */

static bool may_send(const struct rovecommd *rovecommd, const struct bus_call *call,
		     const struct composed *composed, struct error *error)
{
	const struct entry *entry = composed->entry;
	const char *danger = compose_danger(rovecommd->options.manifest, entry, &composed->packet);

	if (link_is_overtaken(&rovecommd->link, call->sequence))
		return FAIL(error, "overtaken by a safety command");
	if (danger && !rovecommd->options.unlocked[entry->index])
		return FAIL(error, "%s %s: it is locked unless rovecommd has --unlock %s",
			    entry->name, danger, entry->name);
	return rover_lets_send(&rovecommd->rover, entry, error);
}

static bool can_take_tcp(const struct rovecommd *rovecommd, const struct entry *entry,
			 struct error *error)
{
	const struct entry *start = rovecommd->packet_map.entry[PACKET_START];

	if (entry->section != SECTION_COMMANDS)
		return FAIL(error, "%s is no command: it goes to subscribers, by UDP", entry->name);
	return !start || entry->board != start->board ||
	       FAIL(error, "%s acts on no packet that comes by TCP", entry->board->name);
}

static void on_sent_by_tcp(void *call, const char *problem)
{
	if (problem)
		rovecommd_answer(call, false, "not sent: %s", problem);
	else
		rovecommd_answer(call, true, "sent by TCP");
}

static void send_by_udp(struct rovecommd *rovecommd, struct bus_call *call,
			const struct composed *composed)
{
	const struct entry *entry = composed->entry;
	bool is_command = entry->section == SECTION_COMMANDS;
	size_t reached =
		is_command ? node_send(rovecommd->node, entry->board->address, &composed->packet)
			   : node_publish(rovecommd->node, &composed->packet);

	if (!reached) {
		rovecommd_answer(call, false, "not sent: %s",
				 is_command ? strerror(errno)
					    : "it is no command, and nobody subscribes");
		return;
	}
	rovecommd_note_sent(rovecommd, entry, &composed->packet, false);
	if (is_command)
		rovecommd_answer(call, true, "sent %s to %s", entry->name,
				 inet_ntoa(entry->board->address));
	else
		rovecommd_answer(call, true, "sent %s to %zu subscriber%s", entry->name, reached,
				 reached == 1 ? "" : "s");
}

static void on_send(void *context, struct bus_call *call)
{
	struct rovecommd *rovecommd = context;
	const json_t *payload = payload_of(call);
	struct composed *composed = &rovecommd->offer;
	double hz = json_get_number(payload, "rate");
	bool by_tcp = json_get_bool(payload, "tcp");
	struct error error;
	const struct entry *entry = manifest_find(rovecommd->options.manifest,
						  json_get_text(payload, "packet"), &error);

	rovecommd->offer_hz = 0;
	if (!entry || !compose(entry, json_object_get(payload, "values"), composed, &error) ||
	    !may_send(rovecommd, call, composed, &error) ||
	    (by_tcp && !can_take_tcp(rovecommd, entry, &error))) {
		rovecommd_answer(call, false, "%s", error.text);
		return;
	}
	rovecommd->offer_hz = hz > 0 ? fmin(hz, ROVE_MAX_HZ) : 0;
	rovecommd->offer_by_tcp = by_tcp;
	if (by_tcp) {
		rovecommd_note_sent(rovecommd, entry, &composed->packet, true);
		node_send_tcp(rovecommd->node, entry->board, &composed->packet, on_sent_by_tcp,
			      call);
	} else {
		send_by_udp(rovecommd, call, composed);
	}
}

/* Settings */

struct setting {
	const char *key; /* in the payload; NULL ends a table */
	enum packet_kind packet_kind;
};

static bool compose_setting(const struct rovecommd *rovecommd, enum packet_kind packet_kind,
			    json_t *given, struct composed *out, struct error *error)
{
	json_t *values = json_is_array(given) ? json_incref(given) : json_pack("[O]", given);
	bool ok = PACKET_MAP_NEED(&rovecommd->packet_map, error, packet_kind) &&
		  compose(rovecommd->packet_map.entry[packet_kind], values, out, error);

	json_decref(values);
	return ok;
}

/* All are checked before any is sent. */
static void apply_settings(struct rovecommd *rovecommd, struct bus_call *call,
			   const struct setting *table)
{
	int64_t unsent = node_counts(rovecommd->node)->unsent;
	struct composed composed;
	struct error error;
	size_t given = 0;

	for (int round = 0; round <= SETTING_COPIES; round++) {
		for (const struct setting *setting = table; setting->key; setting++) {
			json_t *value = json_object_get(payload_of(call), setting->key);

			if (!value)
				continue;
			if (!compose_setting(rovecommd, setting->packet_kind, value, &composed,
					     &error)) {
				rovecommd_answer(call, false, "%s: %s", setting->key, error.text);
				return;
			}
			if (round)
				rovecommd_send(rovecommd, composed.entry, &composed.packet);
			given++;
		}
	}
	if (!given)
		rovecommd_answer(call, false, "nothing to set was given");
	else if (node_counts(rovecommd->node)->unsent > unsent)
		rovecommd_answer(call, false, "not sent: the rover's network is out of reach");
	else
		rovecommd_answer(call, true, "sent; the rover does not confirm it");
}

static void on_logging(void *context, struct bus_call *call)
{
	static const struct setting table[] = { { "levels", PACKET_LOG_LEVELS }, { 0 } };

	apply_settings(context, call, table);
}

static void on_lighting(void *context, struct bus_call *call)
{
	static const struct setting table[] = {
		{ "brightness", PACKET_BRIGHTNESS },
		{ "color", PACKET_LED_COLOR },
		{ "state", PACKET_LED_STATE },
		{ "text", PACKET_LED_TEXT },
		{ 0 },
	};

	apply_settings(context, call, table);
}

/* Legs and home */

static bool read_leg(const struct rovecommd *rovecommd, const json_t *payload, struct leg *leg,
		     struct error *error)
{
	bool is_marker = strcmp(json_get_text(payload, "kind"), "marker") == 0;
	const json_t *target = json_object_get(payload, "target");
	double radius = json_get_number(payload, "radius");

	*leg = (struct leg){
		.packet_kind = is_marker ? PACKET_MARKER_LEG : PACKET_OBJECT_LEG,
		.point = { json_get_number(payload, "lat"), json_get_number(payload, "lon") },
		.kind = -1, /* any */
		.radius = isnan(radius) ? SEARCH_RADIUS_M : radius,
		.power = NAN,
	};
	if (!geo_is_valid(leg->point))
		return FAIL(error, "a leg needs lat and lon");
	if (!PACKET_MAP_NEED(&rovecommd->packet_map, error, leg->packet_kind))
		return false;

	const struct entry *entry = rovecommd->packet_map.entry[leg->packet_kind];

	if ((target && entry->count < 3) || (!isnan(radius) && entry->count < 4))
		return FAIL(error, "in this manifest %s takes no %s", entry->name,
			    isnan(radius) ? "target" : "radius");
	if (entry->count < 4)
		leg->radius = ROVE_MAX_SEARCH_M;
	return !target || compose_value(entry, target, &leg->kind, error);
}

static void on_leg(void *context, struct bus_call *call)
{
	struct rovecommd *rovecommd = context;
	struct error error;
	struct leg leg;

	if (!read_leg(rovecommd, payload_of(call), &leg, &error) ||
	    !rover_search(&rovecommd->rover, &leg, json_get_integer(bus_call_json(call), "task"),
			  call->sequence, call, clock_now_ms(), &error))
		rovecommd_answer(call, false, "%s", error.text);
}

static void on_home(void *context, struct bus_call *call)
{
	struct rovecommd *rovecommd = context;
	int64_t now_ms = clock_now_ms();
	struct geo_point here = rovecommd->link.telemetry.position.point;

	if (link_has_task(&rovecommd->link)) {
		rovecommd_answer(call, false, "it is busy: land it first");
	} else if (!readings_have_position(&rovecommd->rover.readings, now_ms)) {
		rovecommd_answer(call, false, "it has no position");
	} else {
		rover_set_home(&rovecommd->rover, here, now_ms);
		rovecommd_answer(call, true, "its home is now %.7f,%.7f", here.lat, here.lon);
	}
}

/* Streams */

static bool drive(struct rovecommd *rovecommd, const json_t *frame, int64_t grant,
		  struct error *error)
{
	double left = json_get_number(frame, "left"), right = json_get_number(frame, "right");
	struct composed composed;

	if (!(fabs(left) <= 1 && fabs(right) <= 1))
		return FAIL(error, "left and right must each be -1 to 1");

	json_t *values = json_pack("[ff]", left, right);
	bool ok = compose_setting(rovecommd, PACKET_DRIVE, values, &composed, error);

	json_decref(values);
	return ok && rover_stream(&rovecommd->rover, grant, &composed, STREAM_DRIVE_HZ, false,
				  clock_now_ms(), error);
}

static bool take_frame(struct rovecommd *rovecommd, const json_t *frame, struct error *error)
{
	const struct grant *grant = link_service_grant(rovecommd->service);
	int64_t id = json_get_integer(frame, "grant");
	int64_t now_ms = clock_now_ms();

	if (!grant_allows(grant, grant->stream, id, now_ms))
		return FAIL(error, "that grant has ended");
	if (strcmp(grant->holder, json_get_text(frame, "operator")) != 0)
		return FAIL(error, "that grant is %s's", grant->holder);
	if (strcmp(grant->stream, ROVE_STREAM_DRIVE) == 0)
		return drive(rovecommd, frame, id, error);
	if (strcmp(grant->stream, ROVE_STREAM_SEND) != 0 || rovecommd->offer_hz == 0)
		return FAIL(error, "nothing to repeat: send a packet with a rate first");
	return rover_stream(&rovecommd->rover, id, &rovecommd->offer, rovecommd->offer_hz,
			    rovecommd->offer_by_tcp, now_ms, error);
}

static void on_frame(void *context, struct bus_call *call)
{
	struct rovecommd *rovecommd = context;
	struct error error;
	bool ok = take_frame(rovecommd, bus_call_json(call), &error);

	rovecommd_answer(call, ok, "%s", ok ? "streaming" : error.text);
	link_service_wake(rovecommd->service);
}

void rovecommd_serve_requests(struct rovecommd *rovecommd)
{
	link_service_serve(rovecommd->service, ROVE_SEND, on_send, rovecommd);
	link_service_serve(rovecommd->service, ROVE_LEG, on_leg, rovecommd);
	link_service_serve(rovecommd->service, ROVE_LOGGING, on_logging, rovecommd);
	link_service_serve(rovecommd->service, ROVE_LIGHTING, on_lighting, rovecommd);
	link_service_serve(rovecommd->service, ROVE_HOME, on_home, rovecommd);
	bus_serve(rovecommd->bus, ROVE_VERB_FRAME, on_frame, rovecommd);
}

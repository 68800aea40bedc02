/* What an operator in control may do to the rover: the requests that jobd passes on, and the frames
 * of a stream that it has granted. RoveComm acknowledges nothing, so these answers say "sent". */
#include "libcommon/base/clock.h"
#include "rovecommd/station/station.h"

#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A setting is harmless to repeat, and one packet is easily lost. */
enum { SETTING_COPIES = 3 };

#define SEARCH_RADIUS_M 10.0

void station_answer(struct bus_call *call, bool ok, const char *format, ...)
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

static bool may_send(const struct station *station, const struct bus_call *call,
		     const struct composed *composed, struct error *error)
{
	const struct entry *entry = composed->entry;
	const char *danger = compose_danger(station->options.manifest, entry, &composed->packet);

	if (link_is_overtaken(&station->link, call->sequence))
		return FAIL(error, "overtaken by a safety command");
	if (danger && !station->options.unlocked[entry->index])
		return FAIL(error, "%s %s: it is locked unless rovecommd has --unlock %s",
			    entry->name, danger, entry->name);
	return rover_lets_send(&station->rover, entry, error);
}

static bool can_take_tcp(const struct station *station, const struct entry *entry,
			 struct error *error)
{
	const struct entry *start = station->parts.entry[PART_START];

	if (entry->section != SECTION_COMMANDS)
		return FAIL(error, "%s is no command: it goes to subscribers, by UDP", entry->name);
	return !start || entry->board != start->board ||
	       FAIL(error, "%s acts on no packet that comes by TCP", entry->board->name);
}

static void on_sent_by_tcp(void *call, const char *problem)
{
	if (problem)
		station_answer(call, false, "not sent: %s", problem);
	else
		station_answer(call, true, "sent by TCP");
}

static void send_by_udp(struct station *station, struct bus_call *call,
			const struct composed *composed)
{
	const struct entry *entry = composed->entry;
	bool is_command = entry->section == SECTION_COMMANDS;
	size_t reached =
		is_command ? node_send(station->node, entry->board->address, &composed->packet)
			   : node_publish(station->node, &composed->packet);

	if (!reached) {
		station_answer(call, false, "not sent: %s",
			       is_command ? strerror(errno)
					  : "it is no command, and nobody subscribes");
		return;
	}
	station_note_sent(station, entry, &composed->packet, false);
	if (is_command)
		station_answer(call, true, "sent %s to %s", entry->name,
			       inet_ntoa(entry->board->address));
	else
		station_answer(call, true, "sent %s to %zu subscriber%s", entry->name, reached,
			       reached == 1 ? "" : "s");
}

static void on_send(void *context, struct bus_call *call)
{
	struct station *station = context;
	const json_t *payload = payload_of(call);
	struct composed *composed = &station->offer;
	double hz = json_get_number(payload, "rate");
	bool by_tcp = json_get_bool(payload, "tcp");
	struct error error;
	const struct entry *entry =
		manifest_find(station->options.manifest, json_get_text(payload, "packet"), &error);

	station->offer_hz = 0;
	if (!entry || !compose(entry, json_object_get(payload, "values"), composed, &error) ||
	    !may_send(station, call, composed, &error) ||
	    (by_tcp && !can_take_tcp(station, entry, &error))) {
		station_answer(call, false, "%s", error.text);
		return;
	}
	station->offer_hz = hz > 0 ? fmin(hz, ROVE_MAX_HZ) : 0;
	station->offer_by_tcp = by_tcp;
	if (by_tcp) {
		station_note_sent(station, entry, &composed->packet, true);
		node_send_tcp(station->node, entry->board, &composed->packet, on_sent_by_tcp, call);
	} else {
		send_by_udp(station, call, composed);
	}
}

/* Settings */

struct setting {
	const char *key; /* in the payload; NULL ends a table */
	enum part part;
};

static bool compose_setting(const struct station *station, enum part part, json_t *given,
			    struct composed *out, struct error *error)
{
	json_t *values = json_is_array(given) ? json_incref(given) : json_pack("[O]", given);
	bool ok = PARTS_NEED(&station->parts, error, part) &&
		  compose(station->parts.entry[part], values, out, error);

	json_decref(values);
	return ok;
}

/* All are checked before any is sent. */
static void apply_settings(struct station *station, struct bus_call *call,
			   const struct setting *table)
{
	int64_t unsent = node_counts(station->node)->unsent;
	struct composed composed;
	struct error error;
	size_t given = 0;

	for (int round = 0; round <= SETTING_COPIES; round++) {
		for (const struct setting *setting = table; setting->key; setting++) {
			json_t *value = json_object_get(payload_of(call), setting->key);

			if (!value)
				continue;
			if (!compose_setting(station, setting->part, value, &composed, &error)) {
				station_answer(call, false, "%s: %s", setting->key, error.text);
				return;
			}
			if (round)
				station_send(station, composed.entry, &composed.packet);
			given++;
		}
	}
	if (!given)
		station_answer(call, false, "nothing to set was given");
	else if (node_counts(station->node)->unsent > unsent)
		station_answer(call, false, "not sent: the rover's network is out of reach");
	else
		station_answer(call, true, "sent; the rover does not confirm it");
}

static void on_logging(void *context, struct bus_call *call)
{
	static const struct setting table[] = { { "levels", PART_LOG_LEVELS }, { 0 } };

	apply_settings(context, call, table);
}

static void on_lighting(void *context, struct bus_call *call)
{
	static const struct setting table[] = {
		{ "brightness", PART_BRIGHTNESS },
		{ "color", PART_LED_COLOR },
		{ "state", PART_LED_STATE },
		{ "text", PART_LED_TEXT },
		{ 0 },
	};

	apply_settings(context, call, table);
}

/* Legs and home */

static bool read_leg(const struct station *station, const json_t *payload, struct leg *leg,
		     struct error *error)
{
	bool is_marker = strcmp(json_get_text(payload, "kind"), "marker") == 0;
	const json_t *target = json_object_get(payload, "target");
	double radius = json_get_number(payload, "radius");

	*leg = (struct leg){
		.part = is_marker ? PART_MARKER_LEG : PART_OBJECT_LEG,
		.point = { json_get_number(payload, "lat"), json_get_number(payload, "lon") },
		.kind = -1, /* any */
		.radius = isnan(radius) ? SEARCH_RADIUS_M : radius,
		.power = NAN,
	};
	if (!geo_is_valid(leg->point))
		return FAIL(error, "a leg needs lat and lon");
	if (!PARTS_NEED(&station->parts, error, leg->part))
		return false;

	const struct entry *entry = station->parts.entry[leg->part];

	if ((target && entry->count < 3) || (!isnan(radius) && entry->count < 4))
		return FAIL(error, "in this manifest %s takes no %s", entry->name,
			    isnan(radius) ? "target" : "radius");
	if (entry->count < 4)
		leg->radius = ROVE_MAX_SEARCH_M;
	return !target || compose_value(entry, target, &leg->kind, error);
}

static void on_leg(void *context, struct bus_call *call)
{
	struct station *station = context;
	struct error error;
	struct leg leg;

	if (!read_leg(station, payload_of(call), &leg, &error) ||
	    !rover_search(&station->rover, &leg, json_get_integer(bus_call_json(call), "task"),
			  call->sequence, call, clock_now_ms(), &error))
		station_answer(call, false, "%s", error.text);
}

static void on_home(void *context, struct bus_call *call)
{
	struct station *station = context;
	int64_t now_ms = clock_now_ms();
	struct geo_point here = station->link.telemetry.position.point;

	if (link_has_task(&station->link)) {
		station_answer(call, false, "it is busy: land it first");
	} else if (!sense_is_located(&station->rover.sense, now_ms)) {
		station_answer(call, false, "it has no position");
	} else {
		rover_set_home(&station->rover, here, now_ms);
		station_answer(call, true, "its home is now %.7f,%.7f", here.lat, here.lon);
	}
}

/* Streams */

static bool drive(struct station *station, const json_t *frame, int64_t grant, struct error *error)
{
	double left = json_get_number(frame, "left"), right = json_get_number(frame, "right");
	struct composed composed;

	if (!(fabs(left) <= 1 && fabs(right) <= 1))
		return FAIL(error, "left and right must each be -1 to 1");

	json_t *values = json_pack("[ff]", left, right);
	bool ok = compose_setting(station, PART_DRIVE, values, &composed, error);

	json_decref(values);
	return ok && rover_stream(&station->rover, grant, &composed, STREAM_DRIVE_HZ, false,
				  clock_now_ms(), error);
}

static bool take_frame(struct station *station, const json_t *frame, struct error *error)
{
	const struct grant *grant = link_service_grant(station->service);
	int64_t id = json_get_integer(frame, "grant");
	int64_t now_ms = clock_now_ms();

	if (!grant_allows(grant, grant->stream, id, now_ms))
		return FAIL(error, "that grant has ended");
	if (strcmp(grant->holder, json_get_text(frame, "operator")) != 0)
		return FAIL(error, "that grant is %s's", grant->holder);
	if (strcmp(grant->stream, ROVE_STREAM_DRIVE) == 0)
		return drive(station, frame, id, error);
	if (strcmp(grant->stream, ROVE_STREAM_SEND) != 0 || station->offer_hz == 0)
		return FAIL(error, "nothing to repeat: send a packet with a rate first");
	return rover_stream(&station->rover, id, &station->offer, station->offer_hz,
			    station->offer_by_tcp, now_ms, error);
}

static void on_frame(void *context, struct bus_call *call)
{
	struct station *station = context;
	struct error error;
	bool ok = take_frame(station, bus_call_json(call), &error);

	station_answer(call, ok, "%s", ok ? "streaming" : error.text);
	link_service_wake(station->service);
}

void station_serve_requests(struct station *station)
{
	link_service_serve(station->service, ROVE_SEND, on_send, station);
	link_service_serve(station->service, ROVE_LEG, on_leg, station);
	link_service_serve(station->service, ROVE_LOGGING, on_logging, station);
	link_service_serve(station->service, ROVE_LIGHTING, on_lighting, station);
	link_service_serve(station->service, ROVE_HOME, on_home, station);
	bus_serve(station->bus, ROVE_VERB_FRAME, on_frame, station);
}

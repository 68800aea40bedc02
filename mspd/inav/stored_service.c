#include "mspd/inav/stored_service.h"

#include "libcommon/base/clock.h"
#include "mspd/inav/stored.h"

#include <stdlib.h>

enum { MAX_READERS = 16, ANSWER_MARGIN_MS = 2000 };

struct stored_service {
	struct link_service *link_service;
	struct stored stored;
	struct bus_call *writer, *readers[MAX_READERS];
	size_t reader_count;
};

PRINTF_LIKE(2, 3) static void add_note(json_t *notes, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_array_append_new(notes, json_vsprintf(format, args));
	va_end(args);
}

static void note_distance(json_t *notes, const struct aircraft *aircraft,
			  const struct msp_waypoint *first)
{
	int limit = aircraft->identity.safe_distance_m;
	double distance =
		geo_distance(aircraft->link->telemetry.position.point, msp_waypoint_point(first));

	if (limit && distance > limit && !aircraft_is_armed(aircraft) &&
	    msp_waypoint_is_place(first) && !msp_waypoint_is_at_home(first))
		add_note(notes,
			 "iNAV will not arm here: item 1 is %.0f m away, beyond its "
			 "nav_wp_max_safe_distance of %d m",
			 distance, limit);
}

/* What this aircraft will make of the mission that it holds. */
static json_t *notes_on(const struct stored *stored, bool saved)
{
	const struct aircraft *aircraft = stored->scheduler->aircraft;
	const struct msp_mission *mission = &stored->held;
	bool plane = aircraft->identity.platform == MSP_PLATFORM_AIRPLANE;
	json_t *notes = json_array();

	if (!stored->read_ms || !mission->count)
		return notes;
	note_distance(notes, aircraft, &mission->items[0]);
	if (!saved && msp_part_count(mission) > 1)
		add_note(notes, "iNAV can select among several missions only once they are saved");
	MSP_FOREACH_PART(part, mission) {
		if (!saved && part.index < MSP_MAX_PARTS &&
		    mission_approach_is_set(&mission->approaches[part.index]))
			add_note(notes,
				 "iNAV flies the approach of mission %d only once it is saved",
				 part.index + 1);
		for (int i = 0; plane && i < part.count; i++) {
			int action = mission->items[part.first + i].action;

			if (action == MSP_ACTION_SET_POI || action == MSP_ACTION_SET_HEAD)
				add_note(notes, "%s: a plane passes over %s",
					 msp_label(mission, part, i).text, msp_action_name(action));
		}
	}
	return notes;
}

static void answer(const struct stored_service *service, struct bus_call *call, bool ok,
		   const char *message)
{
	json_t *json = stored_to_json(&service->stored, clock_now_ms());
	bool saved = strcmp(json_get_text(json, "storage"), "saved") == 0;

	json_object_update_new(json, json_pack("{sb so so}", "ok", ok, "message",
					       json_foreign_text(message), "notes",
					       notes_on(&service->stored, saved)));
	bus_answer_json(call, json);
}

static void on_done(void *context, bool changed, bool ok, const char *message)
{
	struct stored_service *service = context;

	if (changed)
		log_info("mission: %s", message);
	if (changed && service->writer) {
		answer(service, service->writer, ok, message);
		service->writer = NULL;
	}

	/* After a change that failed, the readers wait for what it left behind. */
	struct error reason;

	if (changed && !ok && service->reader_count &&
	    stored_begin(&service->stored, &(struct stored_order){ .deadline_ms = NEVER },
			 clock_now_ms(), &reason))
		return;
	while (service->reader_count)
		answer(service, service->readers[--service->reader_count], ok, message);
}

static void on_read(void *context, struct bus_call *call)
{
	struct stored_service *service = context;
	struct error reason;

	if (json_get_bool(bus_call_json(call), "cached"))
		answer(service, call, true, "as last known");
	else if (service->reader_count == MAX_READERS)
		answer(service, call, false, "too many are waiting for the mission");
	else if (stored_begin(&service->stored, &(struct stored_order){ .deadline_ms = NEVER },
			      clock_now_ms(), &reason))
		service->readers[service->reader_count++] = call;
	else
		answer(service, call, false, reason.text);
	link_service_wake(service->link_service);
}

static void change(struct stored_service *service, struct bus_call *call,
		   const struct msp_mission *upload, bool save)
{
	const struct stored_order order = { upload, save, call->deadline_ms - ANSWER_MARGIN_MS };
	struct error reason;

	if (stored_begin(&service->stored, &order, clock_now_ms(), &reason))
		service->writer = call;
	else
		answer(service, call, false, reason.text);
}

static void on_upload(void *context, struct bus_call *call)
{
	const json_t *payload = json_object_get(bus_call_json(call), "payload");
	struct msp_mission mission;
	struct error error = { "the mission is empty" };

	if (mission_from_json(payload, &mission, &error) && mission.count)
		change(context, call, &mission, json_get_bool(payload, "save"));
	else
		answer(context, call, false, error.text);
}

static void on_save(void *context, struct bus_call *call)
{
	change(context, call, NULL, true);
}

struct stored_service *stored_service_open(struct link_service *link_service,
					   struct scheduler *scheduler)
{
	struct stored_service *service = NEW(struct stored_service);

	service->link_service = link_service;
	stored_init(&service->stored, scheduler, on_done, service);
	bus_serve(link_service_bus(link_service), "mission", on_read, service);
	link_service_serve(link_service, "mission_upload", on_upload, service);
	link_service_serve(link_service, "mission_save", on_save, service);
	return service;
}

void stored_service_close(struct stored_service *service)
{
	static const char cause[] = "its link is stopping";

	if (service->writer)
		answer(service, service->writer, false, cause);
	on_done(service, false, false, cause);
	free(service);
}

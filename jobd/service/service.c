#include "jobd/service/internal.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"
#include "libcommon/vehicle/telemetry.h"

#include <event2/event.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATTERY_REPORT_MS = 30000 }; /* an older battery report is ignored */
enum { TICK_US = 250000, TICKS_PER_HEARTBEAT = 4, TICKS_PER_BEAT = 2 };

static void observe(struct vehicle *vehicle)
{
	struct decision decision = vehicle_begin_decision(vehicle);

	arbiter_observe(&vehicle->control, &decision);
	vehicle_carry_out(vehicle, &decision);
}

static struct vehicle *vehicle_of_topic(struct service *service, const char *topic, bool add)
{
	char name[NAME_SIZE + 1] = "";

	sscanf(topic, "vehicle.%33[^.]", name);

	struct vehicle *vehicle = table_get(&service->vehicles, name);

	if (vehicle || !add || !name_is_valid(name) || service->vehicles.count >= MAX_VEHICLES)
		return vehicle;
	if (service->vehicles.count == MAX_VEHICLES - 1)
		log_warning("%s takes the last of %d places; no further vehicle can be commanded",
			    name, MAX_VEHICLES);
	return vehicle_add(service, name);
}

static void on_status(void *context, const struct bus_message *message)
{
	struct vehicle *vehicle = vehicle_of_topic(context, message->topic, !message->cleared);
	struct vehicle_status status = { 0 };

	if (!vehicle)
		return;

	/* A dead link's last status still counts, since it may show the end of a job. */
	if (bus_read(message, vehicle_status_shape, &status)) {
		vehicle->status = status;
		vehicle->status_ms = message->stamp_ms;
		vehicle->linked = true;
		observe(vehicle);
	}
	if (message->orphaned || message->cleared) {
		vehicle->linked = false;
		observe(vehicle);
	}
}

static void on_telemetry(void *context, const struct bus_message *message)
{
	struct vehicle *vehicle = vehicle_of_topic(context, message->topic, !message->cleared);

	if (!vehicle)
		return;
	free(vehicle->telemetry);
	vehicle->telemetry = message->cleared || message->orphaned
				     ? NULL
				     : xmemdup(message->payload, message->length);
	vehicle->telemetry_length = message->length;
	vehicle->telemetry_ms = message->stamp_ms;
}

static void on_bus_state(void *context, enum bus_state state, const char *reason)
{
	struct service *service = context;

	if (state == BUS_CONNECTED) {
		if (!service->head_withdrawn)
			journal_publish_head(service, true);
		return;
	}
	journal_publish_head(service, false);
	service->head_withdrawn = true;
	if (state == BUS_REFUSED)
		log_warning("the bus refuses the arbiter: %s", reason);
	TABLE_FOREACH(slot, &service->vehicles) {
		struct vehicle *vehicle = slot->value;

		vehicle->linked = false;
		observe(vehicle);
	}
}

static bool battery_is_low(const struct vehicle *vehicle, int64_t now_ms)
{
	const struct telemetry telemetry = vehicle_telemetry(vehicle);

	return telemetry.battery.warning >= 1 &&
	       reported_within(telemetry.battery.at_ms, now_ms, BATTERY_REPORT_MS);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct service *service = context;

	TABLE_FOREACH(slot, &service->vehicles) {
		struct vehicle *vehicle = slot->value;

		if (vehicle->job && job_clock_follow_date(vehicle))
			commit_vehicle(vehicle);
		if (!arbiter_has_deadlines(&vehicle->control))
			continue;

		struct decision decision = vehicle_begin_decision(vehicle);

		decision.battery_low = arbiter_waits_for_person(&vehicle->control) &&
				       arbiter_is_hovering(&vehicle->control, &decision) &&
				       battery_is_low(vehicle, decision.now_ms);
		arbiter_tick(&vehicle->control, &decision);
		vehicle_carry_out(vehicle, &decision);
	}
	/* Wait until the bus has sent all else. A retained value replaces an unsent one of its
	 * topic, so the head would otherwise go out ahead of the control topics. */
	if (service->head_withdrawn && bus_is_connected(service->bus) &&
	    !bus_backlog(service->bus)) {
		journal_publish_head(service, true);
		service->head_withdrawn = false;
	}
	if (++service->ticks % TICKS_PER_HEARTBEAT == 0)
		journal_heartbeat(service);
	if (service->ticks % TICKS_PER_BEAT == 0)
		bus_publish(service->bus, "arbiter.beat", "", 0);
}

static void load_rows(struct db_session *session, void *context)
{
	store_load(session, context);
}

static void journal_unanswered(struct service *service, const struct change *row)
{
	struct error error;
	json_t *json = json_parse(row->text, strlen(row->text), &error);
	struct journal_entry entry = { 0 };

	commit_change(service, CHANGE_ANSWERED, row->number, NULL, NULL);
	if (shape_read(unanswered_entry_shape, json, 0, &entry, &error))
		journal_add(service, NULL, entry, false,
			    "it may or may not have reached the vehicle: jobd stopped");
	json_decref(json);
}

/* `fence` gets the stored text of its topic, for free(), if there is one. */
static bool restore(struct service *service, char **fence, struct error *error)
{
	struct stored stored = { .rows = STAILQ_HEAD_INITIALIZER(stored.rows) };
	bool ok = db_run_now(service->db, load_rows, &stored, error);
	const struct change *row;

	TEXT_SET(service->journal, "%s", stored.journal);
	service->first_task_number = service->last_order = stored.run << 32;
	service->commits = commit_queue_new(service, stored.last);
	commit_change(service, CHANGE_RUN, stored.run, NULL, NULL);
	STAILQ_FOREACH(row, &stored.rows, link) {
		if (ok && row->kind == CHANGE_VEHICLE)
			ok = vehicle_load(service, row->name, row->text, error);
		else if (ok && row->kind == CHANGE_KEY)
			ok = keys_load(service->keys, row, error);
		else if (ok && row->kind == CHANGE_FENCE)
			ok = geofence_load(service, *fence = xstrdup(row->text), error);
		else if (ok)
			journal_unanswered(service, row);
	}
	changes_clear(&stored.rows);
	return ok;
}

struct service *service_open(struct event_base *base, const char *dir)
{
	struct service *service = NEW(struct service);
	char *path = xasprintf("%s/jobd.db", dir), *fence = NULL;
	struct error error;

	if (sodium_init() < 0)
		log_fatal("libsodium cannot start");
	service->base = base;
	service->keys = keys_new();
	service->run = randombytes_random();
	service->job_count = randombytes_random();
	service->db = db_open(base, path, &store_schema, &error);
	free(path);
	if (!service->db || !restore(service, &fence, &error))
		log_fatal("%s", error.text);
	db_reserve_log(service->db);

	service->bus = bus_open(base, &(struct bus_options){ .dir = dir,
							     .name = SERVICE_NAME,
							     .class_name = "arbiter",
							     .on_state = on_bus_state,
							     .context = service });
	geofence_publish(service, fence);
	free(fence);
	TABLE_FOREACH(slot, &service->vehicles) {
		char *text = vehicle_control_text(slot->value);

		publish_control(service, slot->key, text);
		free(text);
		vehicle_publish_stop(slot->value);
	}
	bus_subscribe(service->bus, "vehicle.*.telemetry", on_telemetry, service);
	bus_subscribe(service->bus, "vehicle.*.status", on_status, service);
	requests_serve(service);
	service->tick = must(event_new(base, -1, EV_PERSIST, on_tick, service));
	event_add(service->tick, &(struct timeval){ 0, TICK_US });
	return service;
}

void service_close(struct service *service)
{
	event_free(service->tick);
	link_commands_drop(service);
	commit_queue_close(service);
	bus_close(service->bus);
	table_clear(&service->jobs, NULL);
	table_clear(&service->vehicles, vehicle_free);
	keys_free(service->keys);
	free(service);
}

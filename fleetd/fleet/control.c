/* What an arbiter says of a vehicle: its controller and its job. It comes as a topic and in
 * replies, in any order, and the end of a job shows only once the history has it. */
#include "fleetd/fleet/internal.h"
#include "fleetd/store/journal.h"

#include <stdlib.h>
#include <string.h>

void fleet_show_withheld(struct fleet *fleet, const char *vehicle, int64_t number)
{
	struct drone *drone = fleet_find(fleet, vehicle);

	if (drone && drone->withheld && drone->withheld_until <= number) {
		drone_set_control(drone, drone->withheld);
		drone->withheld = NULL;
		fleet_check_name(fleet, drone);
		fleet_outdate_views(fleet);
	}
}

struct history_wait {
	struct fleet *fleet;
	char vehicle[ADDRESS_SIZE];
	int64_t number;
};

/* If the history cannot take the job, its end is still the truth. */
static void on_history(void *context, bool stored UNUSED)
{
	struct history_wait *wait = context;

	fleet_show_withheld(wait->fleet, wait->vehicle, wait->number);
	free(wait);
}

static bool same_text(const json_t *a, const json_t *b, const char *key)
{
	return strcmp(json_get_text(a, key), json_get_text(b, key)) == 0;
}

/* With nothing heard before, a job may have ended while fleetd was down. */
static bool may_end_a_job(const json_t *control, const struct drone *drone)
{
	const json_t *before = drone_job(drone), *after = json_object_get(control, "job");

	return drone->control ? before && !same_text(before, after, "id") : !json_is_object(after);
}

/* Clients look for a job in the history as soon as they see it gone, so its end waits for that. */
static void accept_control(struct fleet *fleet, struct drone *drone, json_t *control)
{
	if (drone->withheld) {
		json_decref(drone->withheld);
		drone->withheld = json_incref(control);
	} else if (may_end_a_job(control, drone)) {
		struct history_wait *wait = NEW(struct history_wait);

		wait->fleet = fleet;
		wait->number = drone->withheld_until = json_get_integer(control, "number");
		TEXT_SET(wait->vehicle, "%s", drone->address);
		drone->withheld = json_incref(control);
		journal_wait(fleet->journal, json_get_text(control, "journal"), wait->number,
			     on_history, wait);
	} else {
		drone_set_control(drone, json_incref(control));
	}
}

/* How many entries `control` is ahead of what the drone has; 1 if the two cannot be compared. */
static int64_t lead_of(const json_t *control, const struct drone *drone)
{
	const json_t *newest = drone->withheld ? drone->withheld : drone->control;

	if (!newest || drone->arbiter_lost || !same_text(control, newest, "journal"))
		return 1;
	return json_get_integer(control, "number") - json_get_integer(newest, "number");
}

void fleet_note_site(json_t *said, const char *site)
{
	char id[ADDRESS_SIZE];

	if (!*site || !json_is_object(said))
		return;
	json_object_set_new(said, "journal",
			    json_string(site_address(json_get_text(said, "journal"), site, id)));
	json_object_set_new(json_object_get(said, "job"), "site", json_string(site));
}

void fleet_hear_replied_control(struct fleet *fleet, const char *vehicle, json_t *control)
{
	struct drone *drone = fleet_find(fleet, vehicle);

	if (drone && json_is_object(control) && lead_of(control, drone) > 0) {
		accept_control(fleet, drone, control);
		fleet_outdate_views(fleet);
	}
}

void fleet_hear_control(struct fleet *fleet, struct drone *drone, const struct bus_message *message)
{
	struct error ignored;
	json_t *control = json_parse(message->payload, message->length, &ignored);

	fleet_note_site(control, drone->site);
	if (!json_is_object(control)) {
		json_decref(drone->withheld);
		drone->withheld = NULL;
		drone_set_control(drone, NULL);
	} else if (lead_of(control, drone) >= 0) {
		accept_control(fleet, drone, control);
	}
	drone_set_arbiter_lost(drone, message->orphaned);
	json_decref(control);
}

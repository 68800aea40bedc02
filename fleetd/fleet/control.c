/* What an arbiter says of a vehicle: its controller and its job. That comes both as a topic and in
 * replies, in any order, and the newest counts. */
#include "fleetd/fleet/internal.h"
#include "fleetd/store/journal.h"

#include <string.h>

/* How many entries `control` is ahead of what the drone has; 1 if the two cannot be compared, as
 * when jobd has restarted and may have lost what it had not stored. */
static int64_t entries_ahead(const struct jobs_control *control, const struct drone *drone)
{
	const struct jobs_control *known = &drone->control;

	if (!drone_has_arbiter(drone) || strcmp(control->journal, known->journal) != 0 ||
	    control->run != known->run)
		return 1;
	return control->number - known->number;
}

/* Clients look for a job in the history as soon as they see it gone, so reads will wait for it. */
static void accept_control(struct fleet *fleet, struct drone *drone,
			   const struct jobs_control *control)
{
	char journal[ADDRESS_SIZE];

	journal_expect(fleet->journal, site_address(control->journal, drone->site, journal),
		       control->number);
	fleet_note_site(control->job, drone->site);
	drone_set_control(drone, control);
}

void fleet_note_site(json_t *job, const char *site)
{
	if (job && *site)
		json_object_set_new(job, "site", json_string(site));
}

void fleet_hear_replied_control(struct fleet *fleet, const char *site,
				const struct jobs_control *control)
{
	char address[ADDRESS_SIZE];
	struct drone *drone = fleet_find(fleet, site_address(control->vehicle, site, address));

	if (drone && entries_ahead(control, drone) > 0) {
		accept_control(fleet, drone, control);
		fleet_check_name(fleet, drone);
		fleet_outdate_views(fleet);
	}
}

void fleet_hear_control(struct fleet *fleet, struct drone *drone, const struct bus_message *message)
{
	struct error ignored;
	json_t *json = json_parse(message->payload, message->length, &ignored);
	struct jobs_control control;

	if (!bus_read_json(message->topic, json, 0, jobs_control_shape, &control))
		drone_set_control(drone, &control);
	else if (entries_ahead(&control, drone) >= 0)
		accept_control(fleet, drone, &control);
	drone_set_arbiter_lost(drone, message->orphaned);
	json_decref(json);
}

/* What an arbiter says of a vehicle: its controller and its job. That comes both as a topic and in
 * replies, in any order, and the newest counts. */
#include "fleetd/fleet/internal.h"
#include "fleetd/store/journal.h"

/* Clients look for a job in the history as soon as they see it gone, so reads will wait for it. */
static void accept_control(struct fleet *fleet, struct drone *drone, json_t *control)
{
	journal_expect(fleet->journal, json_get_text(control, "journal"),
		       json_get_integer(control, "number"));
	drone_set_control(drone, json_incref(control));
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
	return json_object_get(a, key) == json_object_get(b, key) ||
	       json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* How many entries `control` is ahead of what the drone has; 1 if the two cannot be compared, as
 * when jobd has restarted and may have lost what it had not stored. */
static int64_t lead_of(const json_t *control, const struct drone *drone)
{
	const json_t *known = drone->control;

	if (!known || drone->arbiter_lost || !same_member(control, known, "journal") ||
	    !same_member(control, known, "run"))
		return 1;
	return json_get_integer(control, "number") - json_get_integer(known, "number");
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
		fleet_check_name(fleet, drone);
		fleet_outdate_views(fleet);
	}
}

void fleet_hear_control(struct fleet *fleet, struct drone *drone, const struct bus_message *message)
{
	struct error ignored;
	json_t *control = json_parse(message->payload, message->length, &ignored);

	fleet_note_site(control, drone->site);
	if (!json_is_object(control))
		drone_set_control(drone, NULL);
	else if (lead_of(control, drone) >= 0)
		accept_control(fleet, drone, control);
	drone_set_arbiter_lost(drone, message->orphaned);
	json_decref(control);
}

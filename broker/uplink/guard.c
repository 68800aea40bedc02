/* Who may ask for what. Every way to jobd and to a power action passes unit_station_may(). */
#include "broker/uplink/parts.h"

bool unit_sender_may(const struct unit_message *message, uint32_t bits, struct error *error)
{
	if (!message->party)
		return FAIL(error, "neither a plan nor " UNIT_SERVER_PARTY " may ask for that");
	if (!message->envelope->has_permissions || (message->envelope->permissions & bits) != bits)
		return FAIL(error, "this login lacks the permission %#x", bits);
	if (message->party->introduced && !message->party->ground_station)
		return FAIL(error, "the sender is a vehicle");
	return true;
}

/* The permission bits are not enough. A module can address any unit, its own too, and the server
 * then stamps that message with all the permissions of the vehicle's account. But a module cannot
 * choose its unit's party id, nor make the unit's ID say that it is a ground station. */
bool unit_station_may(const struct unit *unit, const struct unit_message *message, uint32_t bits,
		      bool for_safety, struct error *error)
{
	const struct de_envelope *envelope = message->envelope;
	bool to_this_unit = envelope->routing == DE_INDIVIDUAL &&
			    unit_text_is(envelope->target, unit->identity.party_id);

	if (!unit_sender_may(message, bits | MAY_BE_STATION, error))
		return false;
	if (!message->party->ground_station)
		return FAIL(error, "the sender has not introduced itself as a ground station");
	if (!for_safety && !to_this_unit)
		return FAIL(error, "only hold, land and return home may be sent to a whole group");
	if (!for_safety && unit_line_is_behind(unit))
		return FAIL(error, "the connection is slow, so it may be seconds old");
	return true;
}

/* Each packet's way in and out: named, judged, counted, published, and only then believed. */
#include "libcommon/base/clock.h"
#include "libcommon/rove/watch.h"
#include "rovecommd/station/station.h"

#include <arpa/inet.h>
#include <string.h>

/* One line for the first, and then at each tenfold. */
static bool is_worth_logging(int64_t count)
{
	while (count % 10 == 0)
		count /= 10;
	return count == 1;
}

static enum suspicion judge(struct station *station, const struct sighting *sighting)
{
	const struct entry *entry = sighting->entry;
	const struct rove_packet *packet = &sighting->packet;
	struct tally *tally = &station->tallies[entry->index];

	/* Commands come from anywhere: Autonomy copies its own to its subscribers. */
	if (entry->section != SECTION_COMMANDS &&
	    entry->board->address.s_addr != sighting->peer.s_addr) {
		station->misaddressed++;
		if (is_worth_logging(++tally->misaddressed))
			log_warning("%s came from %s, which is not that board: not believed",
				    entry->name, inet_ntoa(sighting->peer));
		return SUSPECT_SENDER;
	}
	if (entry_matches(entry, packet))
		return SUSPECT_NOT;
	station->mismatched++;
	tally->odd_type = packet->type;
	tally->odd_count = packet->count;
	if (is_worth_logging(++tally->mismatched))
		log_warning("%s (id %u): the manifest expects %u %s, but %u %s came: not believed",
			    entry->name, entry->id, entry->count, rove_type_names[entry->type],
			    packet->count, rove_type_names[packet->type]);
	return SUSPECT_LAYOUT;
}

static const char *topic_of(struct station *station, const struct sighting *sighting,
			    char room[BUS_TOPIC_SIZE])
{
	const struct entry *entry = sighting->entry;
	char **kept = entry ? &station->tallies[entry->index].topic : NULL;
	char id[8];

	if (kept && *kept)
		return *kept;
	TEXT_SET(id, "%u", sighting->packet.id);
	rove_topic(room, station->options.name, entry ? entry->name : "-.-", id);
	if (kept)
		*kept = xstrdup(room);
	return room;
}

static void publish(struct station *station, const struct sighting *sighting)
{
	char topic[BUS_TOPIC_SIZE];
	struct json_writer *out = &station->packet_json;

	out->length = 0;
	json_begin_object(out, NULL);
	render_members(out, sighting);
	json_end_object(out);
	if (!bus_publish(station->bus, topic_of(station, sighting, topic), out->text, out->length))
		station->unpublished++;
}

static void take_known(struct station *station, struct sighting *sighting, int64_t now_ms)
{
	const struct entry *entry = sighting->entry;

	station->tallies[entry->index].received++;
	station->tallies[entry->index].last_ms = now_ms;
	sighting->suspicion = judge(station, sighting);
	if (entry->section == SECTION_COMMANDS || sighting->suspicion == SUSPECT_SENDER)
		return;
	station->heard_ms[entry->board->index] = now_ms;
	if (sighting->suspicion == SUSPECT_NOT) {
		rover_receive(&station->rover, entry, &sighting->packet, now_ms);
		link_service_wake(station->service);
	}
}

void station_receive(void *context, const struct rove_packet *packet,
		     const struct node_origin *origin)
{
	struct station *station = context;
	const struct system_ids *system = &station->options.manifest->system;
	struct sighting sighting = {
		.packet = *packet,
		.entry = manifest_identify(station->options.manifest, packet->id,
					   origin->address.sin_addr),
		.peer = origin->address.sin_addr,
		.by_tcp = origin->by_tcp,
	};
	int64_t now_ms = clock_now_ms();

	if (sighting.entry)
		take_known(station, &sighting, now_ms);
	else if (packet->id == system->ping_reply)
		station_hear_ping_reply(station, sighting.peer);
	else if (packet->id != system->ping && packet->id != system->subscribe &&
		 packet->id != system->unsubscribe)
		station->unknown++;
	recent_add(&station->recent, &sighting, now_ms);
	publish(station, &sighting);
}

void station_note_sent(struct station *station, const struct entry *entry,
		       const struct rove_packet *packet, bool by_tcp)
{
	struct sighting sighting = { *packet, entry, .by_tcp = by_tcp, .sent = true };

	if (by_tcp || entry->section == SECTION_COMMANDS)
		sighting.peer = entry->board->address;
	recent_add(&station->recent, &sighting, clock_now_ms());
	rover_note_sent(&station->rover, entry, packet, clock_now_ms());
}

/* A command goes to its board alone: boards act on an id whoever it was meant for. */
void station_send(void *context, const struct entry *entry, const struct rove_packet *packet)
{
	struct station *station = context;

	if (entry->section == SECTION_COMMANDS)
		node_send(station->node, entry->board->address, packet);
	else
		node_publish(station->node, packet);
	station_note_sent(station, entry, packet, false);
}

void station_send_tcp(void *context, const struct entry *entry, const struct rove_packet *packet)
{
	struct station *station = context;

	node_send_tcp(station->node, entry->board, packet, NULL, NULL);
	station_note_sent(station, entry, packet, true);
}

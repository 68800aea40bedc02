/* Receives and sends packets. A received one is looked up in the manifest, checked, counted and
 * published; the driver gets it only if it passed the checks. */
#include "libcommon/base/clock.h"
#include "libcommon/rove/watch.h"
#include "rovecommd/service/rovecommd.h"

#include <arpa/inet.h>
#include <string.h>

/* Logs the 1st, 10th, 100th and so on. */
static bool is_worth_logging(int64_t count)
{
	while (count % 10 == 0)
		count /= 10;
	return count == 1;
}

static enum suspicion judge(struct rovecommd *rovecommd, const struct packet_record *record)
{
	const struct entry *entry = record->entry;
	const struct rove_packet *packet = &record->packet;
	struct entry_stats *stats = &rovecommd->entry_stats[entry->index];

	/* Commands come from anywhere: Autonomy copies its own to its subscribers. */
	if (entry->section != SECTION_COMMANDS &&
	    entry->board->address.s_addr != record->peer.s_addr) {
		rovecommd->misaddressed++;
		if (is_worth_logging(++stats->misaddressed))
			log_warning("%s came from %s, which is not that board: not believed",
				    entry->name, inet_ntoa(record->peer));
		return SUSPECT_SENDER;
	}
	if (entry_matches(entry, packet))
		return SUSPECT_NOT;
	rovecommd->mismatched++;
	stats->odd_type = packet->type;
	stats->odd_count = packet->count;
	if (is_worth_logging(++stats->mismatched))
		log_warning("%s (id %u): the manifest expects %u %s, but %u %s came: not believed",
			    entry->name, entry->id, entry->count, rove_type_names[entry->type],
			    packet->count, rove_type_names[packet->type]);
	return SUSPECT_LAYOUT;
}

static const char *topic_of(struct rovecommd *rovecommd, const struct packet_record *record,
			    char room[BUS_TOPIC_SIZE])
{
	const struct entry *entry = record->entry;
	char **kept = entry ? &rovecommd->entry_stats[entry->index].topic : NULL;
	char id[8];

	if (kept && *kept)
		return *kept;
	TEXT_SET(id, "%u", record->packet.id);
	rove_topic(room, rovecommd->options.name, entry ? entry->name : "-.-", id);
	if (kept)
		*kept = xstrdup(room);
	return room;
}

static void publish(struct rovecommd *rovecommd, const struct packet_record *record)
{
	char topic[BUS_TOPIC_SIZE];
	struct json_writer *out = &rovecommd->packet_json;

	out->length = 0;
	json_begin_object(out, NULL);
	render_members(out, record);
	json_end_object(out);
	if (!bus_publish(rovecommd->bus, topic_of(rovecommd, record, topic), out->text,
			 out->length))
		rovecommd->unpublished++;
}

static void take_known(struct rovecommd *rovecommd, struct packet_record *record, int64_t now_ms)
{
	const struct entry *entry = record->entry;

	rovecommd->entry_stats[entry->index].received++;
	rovecommd->entry_stats[entry->index].last_ms = now_ms;
	record->suspicion = judge(rovecommd, record);
	if (entry->section == SECTION_COMMANDS || record->suspicion == SUSPECT_SENDER)
		return;
	rovecommd->heard_ms[entry->board->index] = now_ms;
	if (record->suspicion == SUSPECT_NOT) {
		rover_receive(&rovecommd->rover, entry, &record->packet, now_ms);
		link_service_wake(rovecommd->service);
	}
}

void rovecommd_receive(void *context, const struct rove_packet *packet,
		       const struct node_origin *origin)
{
	struct rovecommd *rovecommd = context;
	const struct system_ids *system = &rovecommd->options.manifest->system;
	struct packet_record record = {
		.packet = *packet,
		.entry = manifest_identify(rovecommd->options.manifest, packet->id,
					   origin->address.sin_addr),
		.peer = origin->address.sin_addr,
		.by_tcp = origin->by_tcp,
	};
	int64_t now_ms = clock_now_ms();

	if (record.entry)
		take_known(rovecommd, &record, now_ms);
	else if (packet->id == system->ping_reply)
		rovecommd_hear_ping_reply(rovecommd, record.peer);
	else if (packet->id != system->ping && packet->id != system->subscribe &&
		 packet->id != system->unsubscribe)
		rovecommd->unknown++;
	recent_add(&rovecommd->recent, &record, now_ms);
	publish(rovecommd, &record);
}

void rovecommd_note_sent(struct rovecommd *rovecommd, const struct entry *entry,
			 const struct rove_packet *packet, bool by_tcp)
{
	struct packet_record record = { *packet, entry, .by_tcp = by_tcp, .sent = true };

	if (by_tcp || entry->section == SECTION_COMMANDS)
		record.peer = entry->board->address;
	recent_add(&rovecommd->recent, &record, clock_now_ms());
	rover_note_sent(&rovecommd->rover, entry, packet, clock_now_ms());
}

/* A command goes to its board alone: boards act on an id whoever it was meant for. */
void rovecommd_send(void *context, const struct entry *entry, const struct rove_packet *packet)
{
	struct rovecommd *rovecommd = context;

	if (entry->section == SECTION_COMMANDS)
		node_send(rovecommd->node, entry->board->address, packet);
	else
		node_publish(rovecommd->node, packet);
	rovecommd_note_sent(rovecommd, entry, packet, false);
}

void rovecommd_send_tcp(void *context, const struct entry *entry, const struct rove_packet *packet)
{
	struct rovecommd *rovecommd = context;

	node_send_tcp(rovecommd->node, entry->board, packet, NULL, NULL);
	rovecommd_note_sent(rovecommd, entry, packet, true);
}

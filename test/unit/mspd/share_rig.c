#include "test/unit/mspd/share_rig.h"

#include <sys/param.h>

struct share_rig share_rig;

static struct msp_frame decode_whole(const uint8_t *bytes, size_t length)
{
	static struct msp_decoder decoder;
	struct reader input = reader_of(bytes, length);
	struct msp_frame frame = { 0 };

	if (!length || bytes[0] != '$' || !msp_decode(&decoder, &input, &frame) || input.left)
		ck_abort_msg("not one whole frame");
	return frame;
}

static void to_guest(UNUSED void *context, size_t client, const uint8_t *bytes, size_t length)
{
	struct share_rig_guest *guest = &share_rig.guests[client];
	struct msp_frame frame = decode_whole(bytes, length);

	for (size_t i = 0; i < frame.length; i++)
		guest->payload[i] = frame.payload[i];
	guest->last = frame;
	guest->last.payload = guest->payload;
	guest->replies += frame.direction == MSP_REPLY;
	guest->errors += frame.direction == MSP_ERROR;
}

static void carry(struct share_rig_lane *lane, const uint8_t *bytes, size_t length)
{
	struct sim_queue *queue = &lane->queue;
	int rate = share_rig.line.bytes_per_s;

	if (share_rig.cut)
		return;

	struct sim_packet *packet =
		&queue->packets[(queue->first + queue->count++) % SIM_QUEUE_PACKETS];

	lane->free_ms =
		MAX(lane->free_ms, share_rig.now_ms) + (rate ? (int64_t)length * 1000 / rate : 0);
	packet->due_ms = lane->free_ms + share_rig.line.round_trip_ms / 2;
	packet->length = length;
	memcpy(packet->bytes, bytes, length);
	share_rig.longest_queue = MAX(share_rig.longest_queue, queue->count);
}

static const struct sim_packet *arrival(struct sim_queue *queue)
{
	const struct sim_packet *packet = &queue->packets[queue->first];

	if (!queue->count || packet->due_ms > share_rig.now_ms)
		return NULL;
	queue->first = (queue->first + 1) % SIM_QUEUE_PACKETS;
	queue->count--;
	return packet;
}

static void step(void)
{
	int64_t share_due_ms = share_step(share_rig.share, share_rig.now_ms);
	struct scheduler_step next = scheduler_step(share_rig.scheduler, share_rig.now_ms);
	int64_t link_due_ms = link_step(&share_rig.link, share_rig.now_ms);

	share_rig.due_ms = MIN(share_due_ms, MIN(next.due_ms, link_due_ms));
	if (!next.length)
		return;

	struct msp_frame frame = decode_whole(next.bytes, next.length);

	share_rig.sent[frame.function]++;
	share_rig.streamed += frame.flag == MSP_FLAG_NO_REPLY;
	share_rig.total += frame.flag == 0;
	share_rig.last_sent = frame.function;
	carry(&share_rig.up, next.bytes, next.length);
}

void share_rig_run(int ms)
{
	const struct sim_packet *packet;
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t length;

	for (; ms > 0; ms--) {
		sim_advance(share_rig.sim, ++share_rig.now_ms);
		while ((packet = arrival(&share_rig.up.queue)))
			sim_send(share_rig.sim, packet->bytes, packet->length, share_rig.now_ms);
		while ((length = sim_receive(share_rig.sim, bytes, sizeof(bytes))))
			carry(&share_rig.down, bytes, length);
		while ((packet = arrival(&share_rig.down.queue)))
			if (scheduler_receive(share_rig.scheduler, packet->bytes, packet->length,
					      share_rig.now_ms))
				share_rig.due_ms = 0;
		if (share_rig.now_ms >= share_rig.due_ms)
			step();
	}
}

static void on_status(UNUSED void *context, UNUSED const struct vehicle_status *status,
		      UNUSED int64_t now_ms)
{
}

static void on_telemetry(UNUSED void *context, UNUSED const struct telemetry *telemetry,
			 UNUSED int64_t now_ms)
{
}

static void on_identified(UNUSED void *context, const char *refusal)
{
	TEXT_SET(share_rig.refusal, "%s", refusal ? refusal : "");
}

void share_rig_replace_aircraft(uint32_t uid)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	config.uid = uid;
	config.home_lat += uid;
	if (share_rig.line.firmware)
		config.firmware = share_rig.line.firmware;
	sim_free(share_rig.sim);
	share_rig.sim = sim_new(&config, 0);
}

void share_rig_start(struct share_rig_line line)
{
	memset(&share_rig, 0, sizeof(share_rig));
	share_rig.line = line;
	share_rig_replace_aircraft(0);

	struct link_driver driver = inav_init(&share_rig.inav, &share_rig.link);

	link_init(&share_rig.link, &(struct link_options){ "boot", "observe", 120000 }, &driver,
		  &(struct link_output){ .status = on_status, .telemetry = on_telemetry });
	share_rig.scheduler = &share_rig.inav.scheduler;
	share_rig.scheduler->on_identified = on_identified;
	share_rig.share = share_new(share_rig.scheduler,
				    &(struct share_options){ line.share_writes, to_guest, NULL });
	SHARE_RIG_UNTIL(share_rig_is_online(), 120);
}

void share_rig_stop(void)
{
	share_free(share_rig.share);
	sim_free(share_rig.sim);
}

void share_rig_pilot(const char *line)
{
	struct error error;

	ck_assert_msg(sim_say(share_rig.sim, line, &error), "%s", error.text);
	SHARE_RIG_UNTIL(!sim_lines_waiting(share_rig.sim), 120);
}

bool share_rig_is_online(void)
{
	return vehicle_is_online(&share_rig.link.status, share_rig.now_ms);
}

void share_rig_guest_says(size_t guest, const void *bytes, size_t length)
{
	share_receive(share_rig.share, guest, bytes, length, share_rig.now_ms);
	share_rig.due_ms = 0;
}

void share_rig_guest_asks(size_t guest, struct msp_frame request)
{
	uint8_t bytes[MSP_MAX_FRAME];

	request.direction = MSP_REQUEST;
	share_rig_guest_says(guest, bytes, msp_encode(&request, bytes, sizeof(bytes)));
}

#include "test/unit/mspd/outpost.h"

#include <sys/param.h>

struct outpost outpost;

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
	struct outpost_guest *guest = &outpost.guests[client];
	struct msp_frame frame = decode_whole(bytes, length);

	for (size_t i = 0; i < frame.length; i++)
		guest->payload[i] = frame.payload[i];
	guest->last = frame;
	guest->last.payload = guest->payload;
	guest->replies += frame.direction == MSP_REPLY;
	guest->errors += frame.direction == MSP_ERROR;
}

static void carry(struct outpost_lane *lane, const uint8_t *bytes, size_t length)
{
	struct sim_queue *queue = &lane->queue;
	int rate = outpost.line.bytes_per_s;

	if (outpost.cut)
		return;

	struct sim_packet *packet =
		&queue->packets[(queue->first + queue->count++) % SIM_QUEUE_PACKETS];

	lane->free_ms =
		MAX(lane->free_ms, outpost.now_ms) + (rate ? (int64_t)length * 1000 / rate : 0);
	packet->due_ms = lane->free_ms + outpost.line.round_trip_ms / 2;
	packet->length = length;
	memcpy(packet->bytes, bytes, length);
	outpost.longest_queue = MAX(outpost.longest_queue, queue->count);
}

static const struct sim_packet *arrival(struct sim_queue *queue)
{
	const struct sim_packet *packet = &queue->packets[queue->first];

	if (!queue->count || packet->due_ms > outpost.now_ms)
		return NULL;
	queue->first = (queue->first + 1) % SIM_QUEUE_PACKETS;
	queue->count--;
	return packet;
}

static void step(void)
{
	int64_t share_due_ms = share_step(outpost.share, outpost.now_ms);
	struct scheduler_step next = scheduler_step(outpost.scheduler, outpost.now_ms);
	int64_t link_due_ms = link_step(&outpost.link, outpost.now_ms);

	outpost.due_ms = MIN(share_due_ms, MIN(next.due_ms, link_due_ms));
	if (!next.length)
		return;

	struct msp_frame frame = decode_whole(next.bytes, next.length);

	outpost.sent[frame.function]++;
	outpost.streamed += frame.flag == MSP_FLAG_NO_REPLY;
	outpost.total += frame.flag == 0;
	outpost.last_sent = frame.function;
	carry(&outpost.up, next.bytes, next.length);
}

void outpost_run(int ms)
{
	const struct sim_packet *packet;
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t length;

	for (; ms > 0; ms--) {
		sim_advance(outpost.sim, ++outpost.now_ms);
		while ((packet = arrival(&outpost.up.queue)))
			sim_send(outpost.sim, packet->bytes, packet->length, outpost.now_ms);
		while ((length = sim_receive(outpost.sim, bytes, sizeof(bytes))))
			carry(&outpost.down, bytes, length);
		while ((packet = arrival(&outpost.down.queue)))
			if (scheduler_receive(outpost.scheduler, packet->bytes, packet->length,
					      outpost.now_ms))
				outpost.due_ms = 0;
		if (outpost.now_ms >= outpost.due_ms)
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
	TEXT_SET(outpost.refusal, "%s", refusal ? refusal : "");
}

void outpost_replace_aircraft(uint32_t uid)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	config.uid = uid;
	config.home_lat += uid;
	if (outpost.line.firmware)
		config.firmware = outpost.line.firmware;
	sim_free(outpost.sim);
	outpost.sim = sim_new(&config, 0);
}

void outpost_start(struct outpost_line line)
{
	memset(&outpost, 0, sizeof(outpost));
	outpost.line = line;
	outpost_replace_aircraft(0);

	struct link_driver driver = inav_init(&outpost.inav, &outpost.link);

	link_init(&outpost.link, &(struct link_options){ "boot", "observe", 120000 }, &driver,
		  &(struct link_output){ .status = on_status, .telemetry = on_telemetry });
	outpost.scheduler = &outpost.inav.scheduler;
	outpost.scheduler->on_identified = on_identified;
	outpost.share = share_new(outpost.scheduler,
				  &(struct share_options){ line.share_writes, to_guest, NULL });
	OUTPOST_UNTIL(outpost_is_online(), 120);
}

void outpost_stop(void)
{
	share_free(outpost.share);
	sim_free(outpost.sim);
}

void outpost_pilot(const char *line)
{
	struct error error;

	ck_assert_msg(sim_say(outpost.sim, line, &error), "%s", error.text);
	OUTPOST_UNTIL(!sim_lines_waiting(outpost.sim), 120);
}

bool outpost_is_online(void)
{
	return vehicle_is_online(&outpost.link.status, outpost.now_ms);
}

void outpost_guest_says(size_t guest, const void *bytes, size_t length)
{
	share_receive(outpost.share, guest, bytes, length, outpost.now_ms);
	outpost.due_ms = 0;
}

void outpost_guest_asks(size_t guest, struct msp_frame request)
{
	uint8_t bytes[MSP_MAX_FRAME];

	request.direction = MSP_REQUEST;
	outpost_guest_says(guest, bytes, msp_encode(&request, bytes, sizeof(bytes)));
}

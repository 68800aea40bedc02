#include "mspd/sim/radio.h"

#include "libcommon/base/clock.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
	UP_FRAME_BYTES = 64,
	DOWN_FRAME_BYTES = 82,
	MESSAGE_COST = 10,
	RADIO_BUFFER_BYTES = 2048,
	WLAN_MS = 3,
	BRIDGE_WAIT_MS = 10,
	BRIDGE_FLUSH_BYTES = 128,
	FLAG_FOR_PILOT = 2,
	OWN_POLL_PAUSE_MS = 3500,
};

static const struct {
	int period_ms, air_ms;
} modes[] = {
	[SIM_RADIO_FLRC] = { 9, 2 },
	[SIM_RADIO_50HZ] = { 20, 8 },
	[SIM_RADIO_31HZ] = { 32, 13 },
	[SIM_RADIO_19HZ] = { 53, 24 },
};

static const struct {
	uint16_t function;
	int period_ms;
} own_polls[SIM_OWN_POLLS] = {
	{ MSP_ATTITUDE, 200 }, { MSP2_INAV_STATUS, 500 },  { MSP_RAW_GPS, 500 },
	{ MSP_ALTITUDE, 500 }, { MSP2_INAV_ANALOG, 1000 },
};

void sim_radio_init(struct sim_radio *radio, const struct sim_config *config, int64_t now_ms)
{
	memset(radio, 0, sizeof(*radio));
	radio->mode = config->radio;
	radio->loss_percent = config->loss_percent;
	radio->fragment = config->fragment;
	radio->random[0] = 0x330E;
	radio->random[1] = config->seed;
	radio->random[2] = config->seed >> 16;
	radio->uplink.frame_ms = now_ms;
	radio->downlink.frame_ms = now_ms + modes[radio->mode].period_ms / 2;
	for (size_t i = 0; i < SIM_OWN_POLLS; i++)
		radio->own_poll_ms[i] = now_ms;
}

static bool happens(struct sim_radio *radio, double percent)
{
	return percent > 0 && erand48(radio->random) * 100 < percent;
}

static size_t pick_below(struct sim_radio *radio, size_t limit)
{
	return (size_t)nrand48(radio->random) % limit;
}

static void push(struct sim_queue *queue, const uint8_t *bytes, size_t length, int64_t due_ms)
{
	while (length && queue->count < SIM_QUEUE_PACKETS) {
		struct sim_packet *packet =
			&queue->packets[(queue->first + queue->count++) % SIM_QUEUE_PACKETS];

		packet->due_ms = due_ms;
		packet->length = MIN(length, sizeof(packet->bytes));
		memcpy(packet->bytes, bytes, packet->length);
		bytes += packet->length;
		length -= packet->length;
	}
}

static size_t pop(struct sim_queue *queue, uint8_t *out, size_t most, int64_t now_ms)
{
	struct sim_packet *packet = &queue->packets[queue->first];

	if (!queue->count || packet->due_ms > now_ms)
		return 0;

	size_t length = MIN(packet->length, most);

	memcpy(out, packet->bytes, length);
	packet->length -= length;
	memmove(packet->bytes, packet->bytes + length, packet->length);
	if (!packet->length) {
		queue->first = (queue->first + 1) % SIM_QUEUE_PACKETS;
		queue->count--;
	}
	return length;
}

/* Books room in the coming radio frames. Returns when the message has arrived, or NEVER if the
 * buffer ahead of the radio is full. */
static int64_t transmit(const struct sim_radio *radio, struct sim_lane *lane, size_t frame_bytes,
			size_t cost, int64_t ready_ms)
{
	int period_ms = modes[radio->mode].period_ms;

	if (lane->frame_ms < ready_ms) {
		lane->frame_ms += roundup(ready_ms - lane->frame_ms, period_ms);
		lane->room = frame_bytes;
	}
	if ((size_t)(lane->frame_ms - ready_ms) / period_ms * frame_bytes > RADIO_BUFFER_BYTES)
		return NEVER;
	while (cost > lane->room) {
		cost -= lane->room;
		lane->frame_ms += period_ms;
		lane->room = frame_bytes;
	}
	lane->room -= cost;
	return lane->frame_ms + modes[radio->mode].air_ms;
}

static void send_up(struct sim_radio *radio, struct msp_frame *request, int64_t now_ms)
{
	uint8_t bytes[SIM_MAX_DATAGRAM];
	int64_t due_ms = now_ms;

	if (radio->mode != SIM_RADIO_NONE) {
		request->flag &= MSP_FLAG_NO_REPLY | FLAG_FOR_PILOT;
		due_ms = transmit(radio, &radio->uplink, UP_FRAME_BYTES,
				  request->length + MESSAGE_COST, now_ms + WLAN_MS);
	}
	if (due_ms == NEVER || happens(radio, radio->loss_percent))
		return;
	for (size_t i = 0; i < SIM_OWN_POLLS; i++)
		if (own_polls[i].function == request->function)
			radio->own_poll_ms[i] = now_ms + OWN_POLL_PAUSE_MS;
	push(&radio->up, bytes, msp_encode(request, bytes, sizeof(bytes)), due_ms);
}

void sim_radio_from_ground(struct sim_radio *radio, const uint8_t *bytes, size_t length,
			   int64_t now_ms)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame request;

	if (radio->cut)
		return;
	if (radio->mode == SIM_RADIO_NONE && radio->loss_percent <= 0) {
		push(&radio->up, bytes, length, now_ms);
		return;
	}
	while (msp_decode(&radio->decoder, &input, &request))
		send_up(radio, &request, now_ms);
}

/* The bridge sends once bytes have waited or piled up, with no regard to where messages end. */
static void pass_bridge(struct sim_queue *queue, const uint8_t *bytes, size_t length,
			int64_t arrival_ms)
{
	struct sim_packet *last =
		&queue->packets[(queue->first + queue->count - 1) % SIM_QUEUE_PACKETS];
	bool joins = queue->count && last->due_ms > arrival_ms + WLAN_MS &&
		     last->length <= BRIDGE_FLUSH_BYTES;
	size_t held = joins ? last->length : 0;
	size_t first = MIN(length, BRIDGE_FLUSH_BYTES + 1 - held);
	int64_t waited_ms = arrival_ms + BRIDGE_WAIT_MS + WLAN_MS;
	bool full = held + first > BRIDGE_FLUSH_BYTES;

	if (joins) {
		memcpy(last->bytes + held, bytes, first);
		last->length += first;
		if (full)
			last->due_ms = arrival_ms + WLAN_MS;
	} else {
		push(queue, bytes, first, full ? arrival_ms + WLAN_MS : waited_ms);
	}
	push(queue, bytes + first, length - first, waited_ms);
}

void sim_radio_from_aircraft(struct sim_radio *radio, const struct msp_frame *reply, int64_t now_ms)
{
	static const uint8_t false_header[] = { 0xFF, '$', 'X', '>', 0, MSP_RAW_GPS, 0, 200, 0 };
	uint8_t bytes[SIM_MAX_DATAGRAM];
	struct writer noise = writer_of(bytes, sizeof(bytes));
	bool wire = radio->mode == SIM_RADIO_NONE;
	int64_t due_ms = now_ms;

	if (radio->cut || (!wire && (reply->flag & FLAG_FOR_PILOT)))
		return;
	if (!wire) /* the reply misses the radio frame that answers its request's */
		due_ms = transmit(radio, &radio->downlink, DOWN_FRAME_BYTES,
				  reply->length + MESSAGE_COST,
				  now_ms + modes[radio->mode].period_ms / 2);
	if (due_ms == NEVER || happens(radio, radio->loss_percent))
		return;
	if (happens(radio, radio->noise_percent))
		write_bytes(&noise, false_header, sizeof(false_header));

	size_t length = noise.length +
			msp_encode(reply, bytes + noise.length, sizeof(bytes) - noise.length);

	if (length && happens(radio, radio->corrupt_percent))
		bytes[length - 1] ^= 1 << pick_below(radio, 8);
	if (wire)
		push(&radio->down, bytes, length, due_ms);
	else
		pass_bridge(&radio->down, bytes, length, due_ms);
}

size_t sim_radio_to_aircraft(struct sim_radio *radio, uint8_t out[SIM_MAX_DATAGRAM], int64_t now_ms)
{
	if (radio->cut)
		radio->up.count = 0;
	return pop(&radio->up, out, SIM_MAX_DATAGRAM, now_ms);
}

size_t sim_radio_to_ground(struct sim_radio *radio, uint8_t *out, size_t capacity, int64_t now_ms)
{
	if (radio->cut)
		radio->down.count = 0;
	if (radio->fragment && sim_radio_next_ms(radio) <= now_ms) {
		size_t piece = 1 + pick_below(radio, radio->fragment);

		capacity = MIN(capacity, piece);
	}
	return pop(&radio->down, out, capacity, now_ms);
}

bool sim_radio_own_poll(struct sim_radio *radio, struct msp_frame *request, int64_t now_ms)
{
	for (size_t i = 0; radio->mode != SIM_RADIO_NONE && i < SIM_OWN_POLLS; i++) {
		if (now_ms < radio->own_poll_ms[i])
			continue;
		radio->own_poll_ms[i] = now_ms + own_polls[i].period_ms;
		*request = (struct msp_frame){ .direction = MSP_REQUEST,
					       .flag = FLAG_FOR_PILOT,
					       .function = own_polls[i].function };
		return true;
	}
	return false;
}

int64_t sim_radio_next_ms(const struct sim_radio *radio)
{
	return radio->down.count ? radio->down.packets[radio->down.first].due_ms : NEVER;
}

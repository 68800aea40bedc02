#include "libcommon/sim/radio.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/cursor.h"

#include <string.h>
#include <sys/param.h>

enum {
	RADIO_BUFFER_BYTES = 2048,
	MAX_MESSAGE_BYTES = 1024,
	WLAN_MS = 3,
	BRIDGE_WAIT_MS = 10,
	BRIDGE_FLUSH_BYTES = 128,
};

static const struct {
	int period_ms, air_ms;
	size_t up_bytes, down_bytes; /* in each period */
} modes[] = {
	[SIM_RADIO_FLRC] = { 9, 2, 64, 82 },	  [SIM_RADIO_50HZ] = { 20, 8, 64, 82 },
	[SIM_RADIO_31HZ] = { 32, 13, 64, 82 },	  [SIM_RADIO_19HZ] = { 53, 24, 64, 82 },
	[SIM_RADIO_57600] = { 25, 10, 144, 144 },
};

void sim_radio_init(struct sim_radio *radio, enum sim_radio_mode mode, uint32_t seed,
		    int64_t now_ms)
{
	memset(radio, 0, sizeof(*radio));
	radio->mode = mode;
	radio->random = sim_random_of(seed);
	radio->uplink.frame_ms = now_ms;
	radio->downlink.frame_ms = now_ms + modes[mode].period_ms / 2;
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

bool sim_radio_send_up(struct sim_radio *radio, struct sim_message message, int64_t now_ms)
{
	int64_t due_ms = now_ms;

	if (radio->cut)
		return false;
	if (radio->mode != SIM_RADIO_NONE)
		due_ms = transmit(radio, &radio->uplink, modes[radio->mode].up_bytes,
				  message.air_bytes, now_ms + WLAN_MS);
	if (due_ms == NEVER || sim_random_happens(&radio->random, radio->loss_percent))
		return false;
	push(&radio->up, message.bytes, message.length, due_ms);
	return true;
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

void sim_radio_send_down(struct sim_radio *radio, struct sim_message message, int64_t now_ms)
{
	uint8_t bytes[MAX_MESSAGE_BYTES];
	struct writer out = writer_of(bytes, sizeof(bytes));
	bool wire = radio->mode == SIM_RADIO_NONE;
	int64_t due_ms = now_ms;

	if (radio->cut)
		return;
	if (!wire) /* a reply misses the radio frame that follows its request's */
		due_ms = transmit(radio, &radio->downlink, modes[radio->mode].down_bytes,
				  message.air_bytes, now_ms + modes[radio->mode].period_ms / 2);
	if (due_ms == NEVER || sim_random_happens(&radio->random, radio->loss_percent))
		return;
	if (radio->noise.length && sim_random_happens(&radio->random, radio->noise_percent))
		write_bytes(&out, radio->noise.bytes, radio->noise.length);
	write_bytes(&out, message.bytes, message.length);
	if (out.length && sim_random_happens(&radio->random, radio->corrupt_percent))
		bytes[out.length - 1] ^= 1 << sim_random_below(&radio->random, 8);
	if (wire || radio->mode == SIM_RADIO_57600)
		push(&radio->down, bytes, out.length, due_ms);
	else
		pass_bridge(&radio->down, bytes, out.length, due_ms);
}

size_t sim_radio_to_vehicle(struct sim_radio *radio, uint8_t out[SIM_MAX_DATAGRAM], int64_t now_ms)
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
		size_t piece = 1 + sim_random_below(&radio->random, radio->fragment);

		capacity = MIN(capacity, piece);
	}
	return pop(&radio->down, out, capacity, now_ms);
}

int sim_radio_room(const struct sim_radio *radio, int64_t now_ms)
{
	if (radio->mode == SIM_RADIO_NONE || radio->downlink.frame_ms <= now_ms)
		return 100;

	size_t periods = (radio->downlink.frame_ms - now_ms) / modes[radio->mode].period_ms;
	size_t waiting = MIN(periods * modes[radio->mode].down_bytes, RADIO_BUFFER_BYTES);

	return (int)(100 - 100 * waiting / RADIO_BUFFER_BYTES);
}

int64_t sim_radio_next_ms(const struct sim_radio *radio)
{
	return radio->down.count ? radio->down.packets[radio->down.first].due_ms : NEVER;
}

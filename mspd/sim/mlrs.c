/* Simulates how an mLRS radio handles MSP. */
#include "mspd/sim/mlrs.h"

enum { HEADER_AIR_BYTES = 10, FLAG_FOR_PILOT = 2, OWN_POLL_PAUSE_MS = 3500 };

static const struct {
	uint16_t function;
	int period_ms;
} own_polls[SIM_OWN_POLLS] = {
	{ MSP_ATTITUDE, 200 }, { MSP2_INAV_STATUS, 500 },  { MSP_RAW_GPS, 500 },
	{ MSP_ALTITUDE, 500 }, { MSP2_INAV_ANALOG, 1000 },
};

void sim_mlrs_init(struct sim_mlrs *mlrs, const struct sim_config *config, int64_t now_ms)
{
	static const uint8_t false_header[] = { 0xFF, '$', 'X', '>', 0, MSP_RAW_GPS, 0, 200, 0 };

	memset(mlrs, 0, sizeof(*mlrs));
	sim_radio_init(&mlrs->radio, config->radio, config->seed, now_ms);
	mlrs->radio.loss_percent = config->loss_percent;
	mlrs->radio.fragment = config->fragment;
	mlrs->radio.noise = (struct sim_message){ false_header, .length = sizeof(false_header) };
	for (size_t i = 0; i < SIM_OWN_POLLS; i++)
		mlrs->own_poll_ms[i] = now_ms;
}

static struct sim_message encode(const struct msp_frame *frame, uint8_t bytes[SIM_MAX_DATAGRAM])
{
	return (struct sim_message){ bytes, msp_encode(frame, bytes, SIM_MAX_DATAGRAM),
				     frame->length + HEADER_AIR_BYTES };
}

static void send_up(struct sim_mlrs *mlrs, struct msp_frame *request, int64_t now_ms)
{
	uint8_t bytes[SIM_MAX_DATAGRAM];

	if (mlrs->radio.mode != SIM_RADIO_NONE)
		request->flag &= MSP_FLAG_NO_REPLY | FLAG_FOR_PILOT;
	if (!sim_radio_send_up(&mlrs->radio, encode(request, bytes), now_ms))
		return;
	for (size_t i = 0; i < SIM_OWN_POLLS; i++)
		if (own_polls[i].function == request->function)
			mlrs->own_poll_ms[i] = now_ms + OWN_POLL_PAUSE_MS;
}

void sim_mlrs_from_ground(struct sim_mlrs *mlrs, const uint8_t *bytes, size_t length,
			  int64_t now_ms)
{
	struct sim_radio *radio = &mlrs->radio;
	struct reader input = reader_of(bytes, length);
	struct msp_frame request;

	if (radio->cut)
		return;
	if (radio->mode == SIM_RADIO_NONE && radio->loss_percent <= 0) {
		sim_radio_send_up(radio, (struct sim_message){ bytes, length, length }, now_ms);
		return;
	}
	while (msp_decode(&mlrs->decoder, &input, &request))
		send_up(mlrs, &request, now_ms);
}

void sim_mlrs_from_aircraft(struct sim_mlrs *mlrs, const struct msp_frame *reply, int64_t now_ms)
{
	uint8_t bytes[SIM_MAX_DATAGRAM];

	if (mlrs->radio.mode == SIM_RADIO_NONE || !(reply->flag & FLAG_FOR_PILOT))
		sim_radio_send_down(&mlrs->radio, encode(reply, bytes), now_ms);
}

bool sim_mlrs_own_poll(struct sim_mlrs *mlrs, struct msp_frame *request, int64_t now_ms)
{
	for (size_t i = 0; mlrs->radio.mode != SIM_RADIO_NONE && i < SIM_OWN_POLLS; i++) {
		if (now_ms < mlrs->own_poll_ms[i])
			continue;
		mlrs->own_poll_ms[i] = now_ms + own_polls[i].period_ms;
		*request = (struct msp_frame){ .direction = MSP_REQUEST,
					       .flag = FLAG_FOR_PILOT,
					       .function = own_polls[i].function };
		return true;
	}
	return false;
}

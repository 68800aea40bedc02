#include "broker/mavlink/sim/sim.h"

#include "libcommon/base/clock.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { RADIO_SYSID = '3', RADIO_COMPID = 'D', RADIO_STATUS_MS = 1000, OLDEST_STAMP_MS = 60000 };

/* A vehicle and its serial port. */
struct port {
	struct mavsim_vehicle vehicle;
	struct mavsim *sim;
	struct mav_sender sender;
	bool signs;
	struct mav_signer signer;
	struct mav_streams streams;
};

struct mavsim {
	struct mavsim_link link;
	int64_t now_ms, wall_offset_ms, status_ms;
	struct sim_radio radio;
	struct mav_sender radio_sender;
	struct mav_decoder ground_decoder, air_decoder;
	struct port *ports[MAVSIM_MAX_VEHICLES];
	size_t count;
};

struct mavsim *mavsim_new(const struct mavsim_link *link, int64_t now_ms)
{
	struct mavsim *sim = NEW(struct mavsim);

	sim->link = *link;
	sim->now_ms = now_ms;
	sim->wall_offset_ms = link->wall_ms - now_ms;
	sim->radio_sender = (struct mav_sender){ .sysid = RADIO_SYSID, .compid = RADIO_COMPID };
	sim_radio_init(&sim->radio, link->radio, link->seed, now_ms);
	sim->radio.loss_percent = link->loss_percent;
	return sim;
}

void mavsim_free(struct mavsim *sim)
{
	for (size_t i = 0; i < sim->count; i++) {
		mavsim_vehicle_free(&sim->ports[i]->vehicle);
		free(sim->ports[i]);
	}
	free(sim);
}

static uint64_t stamp_at(const struct mavsim *sim, int64_t now_ms)
{
	return mav_stamp_at(now_ms + sim->wall_offset_ms);
}

static void deliver_to_ground(struct mavsim *sim)
{
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t length;

	while ((length = sim_radio_to_ground(&sim->radio, bytes, sizeof(bytes), sim->now_ms)))
		sim->link.to_ground(sim->link.context, bytes, length);
}

static void on_vehicle_message(void *context, const struct mav_message *message)
{
	struct port *port = context;
	struct mavsim *sim = port->sim;
	uint8_t bytes[MAV_FRAME_MAX];
	size_t length = mav_encode(&port->sender, message, bytes);

	if (port->signs) {
		mav_signer_advance(&port->signer, stamp_at(sim, sim->now_ms));
		length = mav_sign(&port->signer, bytes, length);
	}
	sim_radio_send_down(&sim->radio, (struct sim_message){ bytes, length, length },
			    sim->now_ms);
	deliver_to_ground(sim);
}

struct mavsim_vehicle *mavsim_add(struct mavsim *sim, struct mavsim_config config)
{
	struct port *port = sim->ports[sim->count++] = NEW(struct port);

	port->sim = sim;
	port->sender =
		(struct mav_sender){ .sysid = config.sysid, .compid = MAV_COMP_ID_AUTOPILOT1 };
	port->signs = sim->link.key;
	if (port->signs)
		port->signer.key = *sim->link.key;
	config.send = on_vehicle_message;
	config.context = port;
	mavsim_vehicle_init(&port->vehicle, &config, sim->now_ms);
	return &port->vehicle;
}

/* A key of zeros ends signing. There is no answer. */
static void set_up_signing(struct port *port, const struct mav_setup_signing *setup)
{
	if (port->vehicle.armed || port->vehicle.faults.no_radio)
		return;
	port->signs = !sodium_is_zero(setup->secret_key, sizeof(setup->secret_key));
	port->signer = (struct mav_signer){ .stamp = setup->initial_timestamp };
	port->streams.count = 0;
	memcpy(port->signer.key.bytes, setup->secret_key, sizeof(setup->secret_key));
}

static void on_air_frame(void *context, const struct mav_frame *frame)
{
	struct mavsim *sim = context;
	uint8_t sysid = mav_target_of(frame).sysid;
	uint64_t oldest = stamp_at(sim, sim->now_ms - OLDEST_STAMP_MS);
	struct mav_message message;

	if (!frame->type)
		return;
	mav_unpack(frame, &message);
	for (size_t i = 0; i < sim->count; i++) {
		struct port *port = sim->ports[i];

		if ((sysid && sysid != port->sender.sysid) ||
		    (port->signs && mav_verify(&port->signer, &port->streams, frame, oldest) !=
					    MAV_SIGNATURE_GOOD))
			continue;
		if (message.id == MAV_SETUP_SIGNING)
			set_up_signing(port, &message.setup_signing);
		else
			mavsim_vehicle_receive(&port->vehicle,
					       (struct mav_target){ frame->sysid, frame->compid },
					       &message, sim->now_ms);
	}
}

static void deliver_to_vehicles(struct mavsim *sim)
{
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t length;

	while ((length = sim_radio_to_vehicle(&sim->radio, bytes, sim->now_ms)))
		mav_decode_stream(&sim->air_decoder, bytes, length, on_air_frame, sim);
}

static void on_ground_frame(void *context, const struct mav_frame *frame)
{
	struct mavsim *sim = context;

	sim_radio_send_up(&sim->radio,
			  (struct sim_message){ frame->bytes, frame->length, frame->length },
			  sim->now_ms);
	deliver_to_vehicles(sim);
}

void mavsim_from_ground(struct mavsim *sim, const uint8_t *bytes, size_t length, int64_t now_ms)
{
	sim->now_ms = now_ms;
	mav_decode_datagram(&sim->ground_decoder, bytes, length, on_ground_frame, sim);
}

/* Each end of the radio reports its own buffer to its own side. The ground's is never full. */
static void report_radio(struct mavsim *sim)
{
	uint8_t rssi = (uint8_t)(200 - 1.5 * sim->radio.loss_percent), bytes[MAV_FRAME_MAX];
	struct mav_message status = {
		.id = MAV_RADIO_STATUS,
		.radio_status = { .rssi = rssi,
				  .remrssi = rssi,
				  .txbuf = 100,
				  .noise = 40,
				  .remnoise = 40 },
	};

	sim->status_ms = sim->now_ms + RADIO_STATUS_MS;
	sim->link.to_ground(sim->link.context, bytes,
			    mav_encode(&sim->radio_sender, &status, bytes));
	status.radio_status.txbuf = sim_radio_room(&sim->radio, sim->now_ms);
	for (size_t i = 0; i < sim->count; i++)
		mavsim_vehicle_receive(&sim->ports[i]->vehicle,
				       (struct mav_target){ RADIO_SYSID, RADIO_COMPID }, &status,
				       sim->now_ms);
}

int64_t mavsim_step(struct mavsim *sim, int64_t now_ms)
{
	const struct sim_queue *up = &sim->radio.up;
	int64_t next_ms = NEVER;

	sim->now_ms = now_ms;
	deliver_to_vehicles(sim);
	deliver_to_ground(sim);
	if (sim->link.radio != SIM_RADIO_NONE && now_ms >= sim->status_ms)
		report_radio(sim);
	for (size_t i = 0; i < sim->count; i++) {
		int64_t due_ms = mavsim_vehicle_step(&sim->ports[i]->vehicle, now_ms);

		next_ms = MIN(next_ms, due_ms);
	}
	if (up->count)
		next_ms = MIN(next_ms, up->packets[up->first].due_ms);
	return MIN(next_ms, sim_radio_next_ms(&sim->radio));
}

static bool set_loss(struct mavsim *sim, const char *text, struct error *error)
{
	double percent;

	if (!text_to_number(text, &percent) || percent < 0 || percent > 100)
		return FAIL(error, "expected: loss PERCENT");
	sim->radio.loss_percent = percent;
	return true;
}

bool mavsim_say(struct mavsim *sim, const char *line, struct error *error)
{
	char *rest;
	long sysid = strtol(line, &rest, 10);
	bool found = false, done = true;

	if (strncmp(line, "loss", strlen("loss")) == 0)
		return set_loss(sim, line + strlen("loss"), error);
	for (size_t i = 0; i < sim->count; i++) {
		if (rest != line && sysid != sim->ports[i]->sender.sysid)
			continue;
		found = true;
		done &= mavsim_vehicle_say(&sim->ports[i]->vehicle, rest, error);
	}
	return found ? done : FAIL(error, "no vehicle has the sysid %ld", sysid);
}

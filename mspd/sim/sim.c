/* Joins the simulated aircraft, its pilot and its radio, and advances their time. */
#include "mspd/sim/sim.h"

#include "mspd/sim/mlrs.h"
#include "mspd/sim/pilot.h"

#include <stdlib.h>
#include <sys/param.h>

struct sim {
	struct sim_aircraft aircraft;
	struct sim_mlrs mlrs;
	struct sim_pilot pilot;
	struct sim_routine routine;
	int64_t now_ms;
};

struct sim_config sim_config_of(enum sim_airframe airframe)
{
	return (struct sim_config){ .airframe = airframe,
				    .firmware = 9,
				    .home_lat = 47,
				    .home_lon = 8,
				    .home_altitude = 400,
				    .time_scale = 1,
				    .seed = 1 };
}

struct sim *sim_new(const struct sim_config *config, int64_t now_ms)
{
	struct sim *sim = NEW(struct sim);

	sim_aircraft_init(&sim->aircraft, config, now_ms);
	sim_mlrs_init(&sim->mlrs, config, now_ms);
	sim->pilot.aircraft = &sim->aircraft;
	sim->pilot.radio = &sim->mlrs.radio;
	sim->now_ms = now_ms;
	return sim;
}

void sim_free(struct sim *sim)
{
	free(sim);
}

bool sim_set(struct sim *sim, const char *name, const char *value, struct error *error)
{
	return sim_pilot_set(&sim->aircraft, name, value, error);
}

static void answer(struct sim *sim, const struct msp_frame *request)
{
	uint8_t buffer[MSP_MAX_REQUEST];
	struct writer payload = writer_of(buffer, sizeof(buffer));
	struct msp_frame reply;

	if (sim_answer(&sim->aircraft, request, &payload, &reply))
		sim_mlrs_from_aircraft(&sim->mlrs, &reply, sim->now_ms);
}

/* False if nothing had arrived. */
static bool serve_ground(struct sim *sim)
{
	const struct sim_config *config = &sim->aircraft.config;
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t length = sim_radio_to_vehicle(&sim->mlrs.radio, bytes, sim->now_ms);
	struct msp_frame request;

	for (size_t i = 0; i < length; i++) {
		if (!sim_port_take(&sim->aircraft, bytes[i], &request))
			continue;
		if (config->on_request)
			config->on_request(config->context, &request);
		answer(sim, &request);
	}
	return length > 0;
}

/* Behind a radio the firmware serves one request per tick. */
static void tick(struct sim *sim)
{
	struct msp_frame request;

	sim_aircraft_tick(&sim->aircraft, sim->now_ms);
	if (!serve_ground(sim) && sim->now_ms >= sim->aircraft.firmware.boot_ms &&
	    sim_mlrs_own_poll(&sim->mlrs, &request, sim->now_ms))
		answer(sim, &request);
	if (sim->aircraft.config.auto_pilot)
		sim_routine_tick(&sim->routine, &sim->pilot);
	sim_pilot_tick(&sim->pilot);
}

void sim_advance(struct sim *sim, int64_t now_ms)
{
	while (sim->aircraft.now_ms + SIM_TICK_MS <= now_ms) {
		sim->now_ms = sim->aircraft.now_ms + SIM_TICK_MS;
		tick(sim);
	}
	sim->now_ms = MAX(sim->now_ms, now_ms);
}

int64_t sim_next_ms(const struct sim *sim)
{
	return MIN(sim->aircraft.now_ms + SIM_TICK_MS, sim_radio_next_ms(&sim->mlrs.radio));
}

void sim_send(struct sim *sim, const void *bytes, size_t length, int64_t now_ms)
{
	sim_advance(sim, now_ms);
	sim_mlrs_from_ground(&sim->mlrs, bytes, length, sim->now_ms);
	while (sim->mlrs.radio.mode == SIM_RADIO_NONE && serve_ground(sim))
		continue;
}

size_t sim_receive(struct sim *sim, void *out, size_t capacity)
{
	return sim_radio_to_ground(&sim->mlrs.radio, out, capacity, sim->now_ms);
}

bool sim_say(struct sim *sim, const char *line, struct error *error)
{
	return sim_pilot_say(&sim->pilot, line, error);
}

size_t sim_lines_waiting(const struct sim *sim)
{
	return sim->pilot.count;
}

struct sim_truth sim_truth(const struct sim *sim)
{
	const struct sim_aircraft *aircraft = &sim->aircraft;
	struct geo_point point = sim_aircraft_point(aircraft, aircraft->body.position);

	return (struct sim_truth){ .armed = sim_aircraft_is_armed(aircraft),
				   .failsafe = aircraft->firmware.failsafe,
				   .lat = point.lat,
				   .lon = point.lon,
				   .height = aircraft->body.height,
				   .speed = sim_body_speed(&aircraft->body),
				   .heading = aircraft->body.heading,
				   .nav = sim_nav_status(aircraft) };
}

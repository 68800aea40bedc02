#include "test/unit/mspd/airfield.h"

#include <sys/param.h>

enum { TICK_MS = 5 };

struct airfield airfield;

/* Check records every assertion that passes, which is too slow for these. */
#define INSIST(condition) ((condition) ? (void)0 : (void)ck_abort_msg("not so: %s", #condition))

static bool is_allowed(const struct msp_frame *request)
{
	switch (request->function) {
	case MSP_SET_WP:
		if (request->payload[0] == MSP_WP_POSITION)
			return airfield.authority >= AUTHORITY_GUIDED;
		return request->payload[0] >= 1 && request->payload[0] <= MSP_MAX_WAYPOINTS;
	case MSP_SET_RAW_RC:
		return airfield.authority == AUTHORITY_MODES;
	case MSP_RC:
	case MSP_MODE_RANGES:
	case MSP_FC_VARIANT:
	case MSP_FC_VERSION:
	case MSP_UID:
	case MSP_BOXIDS:
	case MSP_WP:
	case MSP_WP_GETINFO:
	case MSP_WP_MISSION_SAVE:
	case MSP_WP_MISSION_LOAD:
	case MSP_RAW_GPS:
	case MSP_ATTITUDE:
	case MSP_ALTITUDE:
	case MSP_NAV_STATUS:
	case MSP2_COMMON_SETTING:
	case MSP2_INAV_STATUS:
	case MSP2_INAV_ANALOG:
	case MSP2_INAV_MIXER:
	case MSP2_INAV_MISC2:
		return true;
	default:
		return false;
	}
}

static void pass_on(const struct msp_frame *request, const uint8_t *bytes, size_t length)
{
	if ((!airfield.on_request || airfield.on_request(request)) && !airfield.cut)
		sim_send(airfield.sim, bytes, length, airfield.now_ms);
}

static void to_aircraft(const uint8_t *bytes, size_t length)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame request;

	INSIST(msp_decode(&airfield.from_mspd, &input, &request) && input.left == 0);
	INSIST(is_allowed(&request));
	if (request.function == MSP_SET_RAW_RC) {
		INSIST(request.flag == MSP_FLAG_NO_REPLY);
		INSIST(msp_channels_decode(&request, &airfield.frame));
		airfield.frames++;
		pass_on(&request, bytes, length);
		return;
	}
	INSIST(request.flag == 0);
	INSIST(airfield.now_ms >= airfield.open_until_ms);
	airfield.open_until_ms =
		airfield.now_ms + (request.function == MSP_SET_WP ? PACE_USUAL_MS : PACE_LEAST_MS);
	airfield.writes += request.function == MSP_SET_WP;
	pass_on(&request, bytes, length);
}

static void deliver(const uint8_t *bytes, size_t length)
{
	if (scheduler_receive(&airfield.inav.scheduler, bytes, length, airfield.now_ms))
		airfield.open_until_ms = airfield.due_ms = 0;
}

static void deliver_edited(const uint8_t *bytes, size_t length)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame reply;

	while (msp_decode(&airfield.from_sim, &input, &reply)) {
		uint8_t payload[SIM_MAX_DATAGRAM] = { 0 };
		uint8_t edited[SIM_MAX_DATAGRAM];

		reply.payload = memcpy(payload, reply.payload, reply.length);
		airfield.on_reply(&reply, payload);
		deliver(edited, msp_encode(&reply, edited, sizeof(edited)));
	}
}

static void on_status(UNUSED void *context, const struct vehicle_status *status,
		      UNUSED int64_t now_ms)
{
	airfield.status = *status;
	if (status->task.phase == PHASE_RUNNING)
		airfield.items_seen[status->task.item] = true;
}

static void on_telemetry(UNUSED void *context, const struct telemetry *telemetry,
			 UNUSED int64_t now_ms)
{
	airfield.telemetry = *telemetry;
}

static void on_answer(UNUSED void *context, UNUSED void *ticket, bool ok, const char *message)
{
	airfield.answered = true;
	airfield.ok = ok;
	TEXT_SET(airfield.message, "%s", message);
}

void airfield_restart_link(void)
{
	struct link_driver driver = inav_init(&airfield.inav, &airfield.link);

	link_init(&airfield.link,
		  &(struct link_options){ "boot", authority_names[airfield.authority], 120000 },
		  &driver, &(struct link_output){ on_status, on_telemetry, on_answer, NULL });
	airfield.open_until_ms = airfield.due_ms = 0;
}

void airfield_start(const struct sim_config *config)
{
	airfield_start_at(config, AUTHORITY_OBSERVE);
}

void airfield_start_at(const struct sim_config *config, enum authority authority)
{
	memset(&airfield, 0, sizeof(airfield));
	airfield.now_ms = 1000;
	airfield.sim = sim_new(config, airfield.now_ms);
	airfield.authority = authority;
	if (authority > AUTHORITY_OBSERVE)
		INSIST(sim_set(airfield.sim, "nav_wp_mission_restart", "START",
			       &(struct error){ 0 }));
	airfield_restart_link();
	AIRFIELD_UNTIL(airfield.status.at_ms && !*airfield.status.refusals[COMMAND_PATROL], 60);
	AIRFIELD_UNTIL(authority == AUTHORITY_OBSERVE || airfield.inav.aircraft.setup.known, 60);
}

void airfield_stop(void)
{
	sim_free(airfield.sim);
}

void airfield_tick(void)
{
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t length;

	airfield.now_ms += TICK_MS;
	sim_advance(airfield.sim, airfield.now_ms);
	while ((length = sim_receive(airfield.sim, bytes, sizeof(bytes))) && !airfield.cut) {
		if (airfield.on_reply)
			deliver_edited(bytes, length);
		else
			deliver(bytes, length);
	}
	if (airfield.on_tick)
		airfield.on_tick();
	if (airfield.now_ms < airfield.due_ms)
		return;

	struct scheduler_step step = scheduler_step(&airfield.inav.scheduler, airfield.now_ms);

	if (step.length)
		to_aircraft(step.bytes, step.length);
	airfield.due_ms = link_step(&airfield.link, airfield.now_ms);
	airfield.due_ms = MIN(airfield.due_ms, step.due_ms);
}

void airfield_run(double seconds)
{
	for (int ticks = (int)(seconds * 1000 / TICK_MS); ticks > 0; ticks--)
		airfield_tick();
}

void airfield_pilot(const char *line)
{
	struct error error;

	ck_assert_msg(sim_say(airfield.sim, line, &error), "%s", error.text);
	AIRFIELD_UNTIL(!sim_lines_waiting(airfield.sim), 120);
}

struct command airfield_patrol(int points, int loops)
{
	struct command command = command_of(COMMAND_PATROL);
	struct geo_point centre = geo_point_towards((struct geo_point){ 47, 8 }, 0, 100);

	command.task = 1;
	command.height = 20;
	command.speed = 8;
	command.loops = loops;
	command.route = test_route(points);
	for (int i = 0; i < points; i++)
		command.route.items[i].point =
			geo_point_towards(centre, 210 + 300.0 * i / points, 100);
	return command;
}

struct command airfield_order(enum command_kind kind, double north, double east, double height)
{
	struct command command = command_of(kind);

	command.task = (int64_t)airfield.sequence + 2;
	command.target =
		geo_point_at((struct geo_point){ 47, 8 }, (struct geo_offset){ north, east });
	command.height = height;
	return command;
}

struct geo_point airfield_position(void)
{
	struct sim_truth truth = sim_truth(airfield.sim);

	return (struct geo_point){ truth.lat, truth.lon };
}

double airfield_distance(struct geo_point point)
{
	return geo_distance(airfield_position(), point);
}

void airfield_hand_over(void)
{
	airfield_pilot("arm");
	airfield_pilot("takeoff 20");
	airfield_pilot("mode hold");
	if (airfield.authority == AUTHORITY_MODES)
		airfield_pilot("consent on");
	airfield_run(3);
}

void airfield_send(const struct command *command)
{
	airfield.answered = false;
	link_command(&airfield.link,
		     &(struct link_request){ command, ++airfield.sequence, &airfield },
		     airfield.now_ms);
	airfield.due_ms = 0;
}

bool airfield_command(const struct command *command)
{
	airfield_send(command);
	AIRFIELD_UNTIL(airfield.answered, command_patience_ms(command->kind) / 1000);
	return airfield.ok;
}

void airfield_expect(enum task_outcome outcome, const char *words)
{
	AIRFIELD_UNTIL(airfield.status.task.phase == PHASE_ENDED, 4000);
	ck_assert_msg(airfield.status.task.outcome == outcome, "it ended as %s: %s",
		      task_outcome_names[airfield.status.task.outcome], airfield.status.task.text);
	ASSERT_CONTAINS(airfield.status.task.text, words);
	ck_assert_int_eq(airfield.status.task.item == airfield.status.task.items,
			 outcome == OUTCOME_DONE);
}

void airfield_write_behind(const struct msp_mission *mission)
{
	for (int i = 0; i < mission->count; i++) {
		uint8_t payload[MSP_WAYPOINT_SIZE];
		uint8_t bytes[sizeof(payload) + MSP_OVERHEAD];
		struct writer writer = writer_of(payload, sizeof(payload));
		const struct msp_frame frame = { .direction = MSP_REQUEST,
						 .flag = MSP_FLAG_NO_REPLY,
						 .function = MSP_SET_WP,
						 .payload = payload,
						 .length = sizeof(payload) };

		msp_waypoint_encode(&mission->items[i], &writer);
		sim_send(airfield.sim, bytes, msp_encode(&frame, bytes, sizeof(bytes)),
			 airfield.now_ms);
	}
}

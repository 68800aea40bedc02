#include "test/unit/mspd/inav_rig.h"

#include <sys/param.h>

enum { TICK_MS = 5 };

struct inav_rig inav_rig;

/* Check records every assertion that passes, which is too slow for these. */
#define REQUIRE(condition) ((condition) ? (void)0 : (void)ck_abort_msg("not so: %s", #condition))

static bool is_allowed(const struct msp_frame *request)
{
	switch (request->function) {
	case MSP_SET_WP:
		if (request->payload[0] == MSP_WP_POSITION)
			return inav_rig.authority >= AUTHORITY_GUIDED;
		return request->payload[0] >= 1 && request->payload[0] <= MSP_MAX_WAYPOINTS;
	case MSP_SET_RAW_RC:
		return inav_rig.authority == AUTHORITY_MODES;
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
	if ((!inav_rig.on_request || inav_rig.on_request(request)) && !inav_rig.cut)
		sim_send(inav_rig.sim, bytes, length, inav_rig.now_ms);
}

static void to_aircraft(const uint8_t *bytes, size_t length)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame request;

	REQUIRE(msp_decode(&inav_rig.from_mspd, &input, &request) && input.left == 0);
	REQUIRE(is_allowed(&request));
	if (request.function == MSP_SET_RAW_RC) {
		REQUIRE(request.flag == MSP_FLAG_NO_REPLY);
		REQUIRE(msp_channels_decode(&request, &inav_rig.frame));
		inav_rig.frames++;
		pass_on(&request, bytes, length);
		return;
	}
	REQUIRE(request.flag == 0);
	REQUIRE(inav_rig.now_ms >= inav_rig.open_until_ms);
	inav_rig.open_until_ms =
		inav_rig.now_ms +
		(request.function == MSP_SET_WP ? REPLY_TIMER_USUAL_MS : REPLY_TIMER_LEAST_MS);
	inav_rig.writes += request.function == MSP_SET_WP;
	pass_on(&request, bytes, length);
}

static void deliver(const uint8_t *bytes, size_t length)
{
	if (scheduler_receive(&inav_rig.inav.scheduler, bytes, length, inav_rig.now_ms))
		inav_rig.open_until_ms = inav_rig.due_ms = 0;
}

static void deliver_edited(const uint8_t *bytes, size_t length)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame reply;

	while (msp_decode(&inav_rig.from_sim, &input, &reply)) {
		uint8_t payload[SIM_MAX_DATAGRAM] = { 0 };
		uint8_t edited[SIM_MAX_DATAGRAM];

		reply.payload = memcpy(payload, reply.payload, reply.length);
		inav_rig.on_reply(&reply, payload);
		deliver(edited, msp_encode(&reply, edited, sizeof(edited)));
	}
}

static void on_status(UNUSED void *context, const struct vehicle_status *status,
		      UNUSED int64_t now_ms)
{
	inav_rig.status = *status;
	if (status->task.phase == PHASE_RUNNING)
		inav_rig.items_seen[status->task.item] = true;
}

static void on_telemetry(UNUSED void *context, const struct telemetry *telemetry,
			 UNUSED int64_t now_ms)
{
	inav_rig.telemetry = *telemetry;
}

static void on_answer(UNUSED void *context, UNUSED void *ticket, bool ok, const char *message)
{
	inav_rig.answered = true;
	inav_rig.ok = ok;
	TEXT_SET(inav_rig.message, "%s", message);
}

void inav_rig_restart_link(void)
{
	struct link_driver driver = inav_init(&inav_rig.inav, &inav_rig.link);

	mission_clear(&inav_rig.link.route);
	link_init(&inav_rig.link,
		  &(struct link_options){ "boot", authority_names[inav_rig.authority], 120000 },
		  &driver, &(struct link_output){ on_status, on_telemetry, on_answer, NULL });
	inav_rig.open_until_ms = inav_rig.due_ms = 0;
}

void inav_rig_start(const struct sim_config *config)
{
	inav_rig_start_at(config, AUTHORITY_OBSERVE);
}

void inav_rig_start_at(const struct sim_config *config, enum authority authority)
{
	mission_clear(&inav_rig.link.route);
	memset(&inav_rig, 0, sizeof(inav_rig));
	inav_rig.now_ms = 1000;
	inav_rig.sim = sim_new(config, inav_rig.now_ms);
	inav_rig.authority = authority;
	if (authority > AUTHORITY_OBSERVE)
		REQUIRE(sim_set(inav_rig.sim, "nav_wp_mission_restart", "START",
				&(struct error){ 0 }));
	inav_rig_restart_link();
	INAV_RIG_UNTIL(inav_rig.status.at_ms && !*inav_rig.status.refusals[COMMAND_PATROL], 60);
	INAV_RIG_UNTIL(authority == AUTHORITY_OBSERVE || inav_rig.inav.aircraft.setup.known, 60);
}

void inav_rig_stop(void)
{
	sim_free(inav_rig.sim);
}

void inav_rig_tick(void)
{
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t length;

	inav_rig.now_ms += TICK_MS;
	sim_advance(inav_rig.sim, inav_rig.now_ms);
	while ((length = sim_receive(inav_rig.sim, bytes, sizeof(bytes))) && !inav_rig.cut) {
		if (inav_rig.on_reply)
			deliver_edited(bytes, length);
		else
			deliver(bytes, length);
	}
	if (inav_rig.on_tick)
		inav_rig.on_tick();
	if (inav_rig.now_ms < inav_rig.due_ms)
		return;

	struct scheduler_step step = scheduler_step(&inav_rig.inav.scheduler, inav_rig.now_ms);

	if (step.length)
		to_aircraft(step.bytes, step.length);
	inav_rig.due_ms = link_step(&inav_rig.link, inav_rig.now_ms);
	inav_rig.due_ms = MIN(inav_rig.due_ms, step.due_ms);
}

void inav_rig_run(double seconds)
{
	for (int ticks = (int)(seconds * 1000 / TICK_MS); ticks > 0; ticks--)
		inav_rig_tick();
}

void inav_rig_pilot(const char *line)
{
	struct error error;

	ck_assert_msg(sim_say(inav_rig.sim, line, &error), "%s", error.text);
	INAV_RIG_UNTIL(!sim_lines_waiting(inav_rig.sim), 120);
}

struct command inav_rig_patrol(int points, int loops)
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

struct command inav_rig_order(enum command_kind kind, double north, double east, double height)
{
	struct command command = command_of(kind);

	command.task = (int64_t)inav_rig.sequence + 2;
	command.target =
		geo_point_at((struct geo_point){ 47, 8 }, (struct geo_offset){ north, east });
	command.height = height;
	return command;
}

struct geo_point inav_rig_position(void)
{
	struct sim_truth truth = sim_truth(inav_rig.sim);

	return (struct geo_point){ truth.lat, truth.lon };
}

double inav_rig_distance(struct geo_point point)
{
	return geo_distance(inav_rig_position(), point);
}

void inav_rig_hand_over(void)
{
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 20");
	inav_rig_pilot("mode hold");
	if (inav_rig.authority == AUTHORITY_MODES)
		inav_rig_pilot("consent on");
	inav_rig_run(3);
}

void inav_rig_send(const struct command *command)
{
	inav_rig.answered = false;
	link_command(&inav_rig.link,
		     &(struct link_request){ command, ++inav_rig.sequence, &inav_rig },
		     inav_rig.now_ms);
	inav_rig.due_ms = 0;
}

bool inav_rig_command(const struct command *command)
{
	inav_rig_send(command);
	INAV_RIG_UNTIL(inav_rig.answered, command_patience_ms(command->kind) / 1000);
	return inav_rig.ok;
}

void inav_rig_expect(enum task_outcome outcome, const char *words)
{
	INAV_RIG_UNTIL(inav_rig.status.task.phase == PHASE_ENDED, 4000);
	ck_assert_msg(inav_rig.status.task.outcome == outcome, "it ended as %s: %s",
		      task_outcome_names[inav_rig.status.task.outcome], inav_rig.status.task.text);
	ASSERT_CONTAINS(inav_rig.status.task.text, words);
	ck_assert_int_eq(inav_rig.status.task.item == inav_rig.status.task.items,
			 outcome == OUTCOME_DONE);
}

void inav_rig_write_behind(const struct msp_mission *mission)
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
		sim_send(inav_rig.sim, bytes, msp_encode(&frame, bytes, sizeof(bytes)),
			 inav_rig.now_ms);
	}
}

#include "test/unit/mspd/link_rig.h"

#include "mspd/transport/loopback.h"

#include <sys/param.h>

enum { TICK_MS = 5 };

struct rig rig;

/* Check records every assertion that passes, which is too slow for these. */
#define INSIST(condition) ((condition) ? (void)0 : (void)ck_abort_msg("not so: %s", #condition))

static bool is_allowed(const struct msp_frame *request)
{
	switch (request->function) {
	case MSP_SET_WP:
		return request->payload[0] >= 1 && request->payload[0] <= MSP_MAX_WAYPOINTS;
	case MSP_FC_VARIANT:
	case MSP_FC_VERSION:
	case MSP_UID:
	case MSP_BOXIDS:
	case MSP_WP:
	case MSP_WP_GETINFO:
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

static void to_aircraft(UNUSED void *context, const uint8_t *bytes, size_t length)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame request;

	INSIST(msp_decode(&rig.from_mspd, &input, &request) && input.left == 0);
	INSIST(is_allowed(&request) && request.flag == 0);
	INSIST(rig.now_ms >= rig.open_until_ms);
	rig.open_until_ms = rig.now_ms + 500;
	rig.writes += request.function == MSP_SET_WP;
	if ((!rig.on_request || rig.on_request(&request)) && !rig.cut)
		sim_send(rig.sim, bytes, length, rig.now_ms);
}

static bool on_bytes(UNUSED void *context, const uint8_t *bytes, size_t length)
{
	if (!inav_receive(&rig.inav, bytes, length, rig.now_ms))
		return false;
	rig.open_until_ms = rig.due_ms = 0;
	return true;
}

static void deliver_edited(const uint8_t *bytes, size_t length)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame reply;

	while (msp_decode(&rig.from_sim, &input, &reply)) {
		uint8_t payload[SIM_MAX_DATAGRAM] = { 0 };
		uint8_t edited[SIM_MAX_DATAGRAM];

		reply.payload = memcpy(payload, reply.payload, reply.length);
		rig.on_reply(&reply, payload);
		loopback_deliver(rig.transport, edited, msp_encode(&reply, edited, sizeof(edited)));
	}
}

static void on_status(UNUSED void *context, const struct vehicle_status *status,
		      UNUSED int64_t now_ms)
{
	rig.status = *status;
	if (status->task.phase == PHASE_RUNNING)
		rig.items_seen[status->task.item] = true;
}

static void on_telemetry(UNUSED void *context, const struct telemetry *telemetry,
			 UNUSED int64_t now_ms)
{
	rig.telemetry = *telemetry;
}

static void on_answer(UNUSED void *context, UNUSED void *ticket, bool ok, const char *message)
{
	rig.answered = true;
	rig.ok = ok;
	TEXT_SET(rig.message, "%s", message);
}

void rig_restart_link(void)
{
	struct link_driver driver = inav_init(&rig.inav, &rig.link);

	link_init(&rig.link, &(struct link_options){ "boot", "observe", 120000 }, &driver,
		  &(struct link_output){ on_status, on_telemetry, on_answer, NULL });
	rig.open_until_ms = rig.due_ms = 0;
}

void rig_start(const struct sim_config *config)
{
	memset(&rig, 0, sizeof(rig));
	rig.now_ms = 1000;
	rig.sim = sim_new(config, rig.now_ms);
	rig.transport = loopback_open(to_aircraft, NULL,
				      &(struct transport_events){ .on_bytes = on_bytes });
	rig_restart_link();
	RIG_UNTIL(rig.status.at_ms && !*rig.status.refusals[COMMAND_PATROL], 60);
}

void rig_stop(void)
{
	transport_close(rig.transport);
	sim_free(rig.sim);
}

void rig_tick(void)
{
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t length;

	rig.now_ms += TICK_MS;
	sim_advance(rig.sim, rig.now_ms);
	while ((length = sim_receive(rig.sim, bytes, sizeof(bytes))) && !rig.cut) {
		if (rig.on_reply)
			deliver_edited(bytes, length);
		else
			loopback_deliver(rig.transport, bytes, length);
	}
	if (rig.now_ms < rig.due_ms)
		return;

	struct inav_step step = inav_step(&rig.inav, rig.now_ms);

	if (step.length)
		transport_send(rig.transport, step.bytes, step.length);
	rig.due_ms = link_step(&rig.link, rig.now_ms);
	rig.due_ms = MIN(rig.due_ms, step.due_ms);
}

void rig_run(double seconds)
{
	for (int ticks = (int)(seconds * 1000 / TICK_MS); ticks > 0; ticks--)
		rig_tick();
}

void rig_pilot(const char *line)
{
	struct error error;

	ck_assert_msg(sim_say(rig.sim, line, &error), "%s", error.text);
	RIG_UNTIL(!sim_lines_waiting(rig.sim), 120);
}

struct command rig_patrol(int points, int loops)
{
	struct command command = command_of(COMMAND_PATROL);
	struct geo_point centre = geo_point_towards((struct geo_point){ 47, 8 }, 0, 100);

	command.task = 1;
	command.height = 20;
	command.speed = 8;
	command.loops = loops;
	command.point_count = points;
	for (int i = 0; i < points; i++)
		command.points[i] = geo_point_towards(centre, 210 + 300.0 * i / points, 100);
	return command;
}

bool rig_command(const struct command *command)
{
	rig.answered = false;
	link_command(&rig.link, &(struct link_request){ command, ++rig.sequence, &rig },
		     rig.now_ms);
	rig.due_ms = 0;
	RIG_UNTIL(rig.answered, command_patience_ms(command->kind) / 1000);
	return rig.ok;
}

void rig_expect(enum task_outcome outcome, const char *words)
{
	RIG_UNTIL(rig.status.task.phase == PHASE_ENDED, 4000);
	ck_assert_msg(rig.status.task.outcome == outcome, "it ended as %s: %s",
		      task_outcome_names[rig.status.task.outcome], rig.status.task.text);
	ASSERT_CONTAINS(rig.status.task.text, words);
	ck_assert_int_eq(rig.status.task.item == rig.status.task.items, outcome == OUTCOME_DONE);
}

void rig_write_behind(const struct mission *mission)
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
		sim_send(rig.sim, bytes, msp_encode(&frame, bytes, sizeof(bytes)), rig.now_ms);
	}
}

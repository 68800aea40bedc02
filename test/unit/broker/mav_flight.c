#include "test/unit/broker/mav_flight.h"

#include "broker/mavlink/radio/streams.h"

#include <stdlib.h>

enum { TICK_MS = 50, HEARTBEAT_MS = 1000 };

struct mav_flight flight;
static struct streams streams;

static void enqueue(struct mav_flight_queue *queue, const struct mav_message *message)
{
	if (!flight.radio_is_off && rand_r(&flight.seed) % 100 >= flight.loss_percent &&
	    queue->count < MAV_FLIGHT_QUEUE)
		queue->messages[queue->count++] = *message;
}

static void send_up(UNUSED void *context, const struct mav_message *message,
		    enum mav_priority priority)
{
	flight.commands_sent += priority <= MAV_PRIORITY_COMMAND;
	if (flight.watch)
		flight.watch(message);
	enqueue(&flight.up, message);
}

static void send_down(UNUSED void *context, const struct mav_message *message)
{
	enqueue(&flight.down, message);
}

static void ignore_status(UNUSED void *context, UNUSED const struct vehicle_status *status,
			  UNUSED int64_t now_ms)
{
}

static void ignore_telemetry(UNUSED void *context, UNUSED const struct telemetry *telemetry,
			     UNUSED int64_t now_ms)
{
}

static void take_answer(UNUSED void *context, UNUSED void *ticket, bool ok, const char *message)
{
	flight.is_answered = true;
	flight.is_ok = ok;
	TEXT_SET(flight.answer, "%s", message);
}

static void step_link(void)
{
	for (int turn = 0; turn < 3; turn++) {
		mav_driver_step(&flight.driver, flight.now_ms);
		if (link_step(&flight.link, flight.now_ms) > flight.now_ms)
			break;
	}
}

/* As in mavlinkd, the driver does not see what is addressed to the vehicle itself. */
static bool is_for_driver(const struct mav_message *message)
{
	return !streams_hear(&streams, message, flight.now_ms) &&
	       (message->id != MAV_COMMAND_ACK || message->command_ack.target_system != 1);
}

static void tick(void)
{
	const struct mav_target station = { MAV_STATION_SYSID, MAV_COMP_ID_MISSIONPLANNER };

	flight.now_ms += TICK_MS;
	if (flight.now_ms % HEARTBEAT_MS == 0 && !flight.heartbeats_are_off)
		enqueue(&flight.up, &(struct mav_message){
					    .id = MAV_HEARTBEAT,
					    .heartbeat = { .type = MAV_TYPE_GCS,
							   .autopilot = MAV_AUTOPILOT_INVALID } });
	for (size_t i = 0; i < flight.down.count; i++)
		if (is_for_driver(&flight.down.messages[i]))
			mav_driver_receive(&flight.driver, &flight.down.messages[i], flight.now_ms);
	flight.down.count = 0;
	for (size_t i = 0; i < flight.up.count; i++)
		mavsim_vehicle_receive(&flight.vehicle, station, &flight.up.messages[i],
				       flight.now_ms);
	flight.up.count = 0;
	mavsim_vehicle_step(&flight.vehicle, flight.now_ms);
	if (vehicle_is_online(&flight.link.status, flight.now_ms))
		streams_step(&streams, 0, flight.now_ms);
	step_link();
}

int64_t mav_flight_run(int64_t duration_ms)
{
	step_link();
	for (int64_t end_ms = flight.now_ms + duration_ms; flight.now_ms < end_ms;)
		tick();
	return flight.now_ms;
}

static void open_link(enum mav_authority authority)
{
	const struct link_driver driver =
		mav_driver_init(&flight.driver, &flight.link, &flight.out, authority);

	link_init(&flight.link,
		  &(struct link_options){ "boot", mav_authority_names[authority], 120000 }, &driver,
		  &(struct link_output){ ignore_status, ignore_telemetry, take_answer, NULL });
	flight.driver.station_failsafe = TRUTH_YES;
}

void mav_flight_start(enum mavsim_firmware firmware, enum mav_authority authority)
{
	static const char *const failsafes[][2] = {
		[MAVSIM_COPTER] = { "set FS_GCS_ENABLE 1", "set FS_GCS_TIMEOUT 200" },
		[MAVSIM_PLANE] = { "set FS_GCS_ENABL 1", "set FS_LONG_TIMEOUT 200" },
		[MAVSIM_ROVER] = { "set FS_GCS_ENABLE 1", "set FS_GCS_TIMEOUT 200" },
		[MAVSIM_PX4] = { "set NAV_DLL_ACT 2", "set COM_DL_LOSS_T 200" },
	};
	struct mavsim_config config = mavsim_config_of(firmware, 1);

	config.send = send_down;
	flight.now_ms = 1000000;
	flight.out = (struct mav_out){ .send = send_up, .round_trip_ms = 2 * (int64_t)TICK_MS };
	streams = (struct streams){ .out = &flight.out,
				    .autopilot = firmware == MAVSIM_PX4
							 ? MAV_AUTOPILOT_PX4
							 : MAV_AUTOPILOT_ARDUPILOTMEGA };
	mavsim_vehicle_init(&flight.vehicle, &config, flight.now_ms);
	mav_flight_say(failsafes[firmware][0]);
	mav_flight_say(failsafes[firmware][1]);
	open_link(authority);
	FLIGHT_UNTIL(flight.link.status.can_arm == TRUTH_YES && flight.link.telemetry.home.at_ms &&
			     flight.driver.reports.mission_ms,
		     90);
	mav_flight_run(5000);
}

static void close_link(void)
{
	link_close(&flight.link);
	mav_driver_close(&flight.driver);
}

void mav_flight_restart_link(enum mav_authority authority)
{
	close_link();
	open_link(authority);
}

void mav_flight_stop(void)
{
	close_link();
	mavsim_vehicle_free(&flight.vehicle);
}

void mav_flight_say(const char *line)
{
	struct error error;

	ck_assert_msg(mavsim_vehicle_say(&flight.vehicle, line, &error), "%s: %s", line,
		      error.text);
}

bool mav_flight_ask(struct command command)
{
	command.task = (int64_t)++flight.sequence;
	flight.is_answered = false;
	link_command(&flight.link, &(struct link_request){ &command, flight.sequence, &flight },
		     flight.now_ms);
	FLIGHT_UNTIL(flight.is_answered, command_patience_ms(command.kind) / 1000);
	return flight.is_ok;
}

void mav_flight_give(struct command command)
{
	bool ok = mav_flight_ask(command);

	ck_assert_msg(ok, "%s: %s", command_names[command.kind], flight.answer);
}

void mav_flight_expect_end(enum task_outcome outcome, const char *words)
{
	const struct task *task = &flight.link.status.task;

	FLIGHT_UNTIL(task->phase == PHASE_ENDED, 900);
	ck_assert_msg(task->outcome == outcome, "it ended as %s: %s",
		      task_outcome_names[task->outcome], task->text);
	ASSERT_CONTAINS(task->text, words);
}

void mav_flight_take_off(double height)
{
	struct command takeoff = command_of(COMMAND_TAKEOFF);

	takeoff.height = height;
	if (flight.link.status.kind == KIND_ROVER)
		return;
	mav_flight_give(takeoff);
	mav_flight_expect_end(OUTCOME_DONE, "reached its height");
}

struct mavsim_truth mav_flight_truth(void)
{
	return mavsim_vehicle_truth(&flight.vehicle);
}

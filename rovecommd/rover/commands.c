/* Checks and starts the commands that come from the link's core and from operators. */
#include "libcommon/base/clock.h"
#include "rovecommd/rover/rover.h"

#include <math.h>

#define LEAST_POWER 0.05

void rover_stop(struct rover *rover)
{
	rover->roll_until_ms = 0;
	stream_end(&rover->stream);
	autonomy_stop(&rover->autonomy);
	if (rover->options.on_stop)
		rover->options.on_stop(rover->options.context);
}

void rover_latch_kill(struct rover *rover)
{
	rover->killed = rover->autonomy.clears = true;
	rover->armed = rover->releasing = false;
	rover->power_asked_ms = rover->power_send_ms = 0;
	rover_stop(rover);
}

static bool has_power(const struct rover *rover, struct error *reason)
{
	if (rover->closing)
		return FAIL(reason, "its link is stopping");
	if (rover->killed)
		return FAIL(reason, "it was killed: an operator must arm it first");
	return rover->readings.motors_on != TRUTH_NO ||
	       FAIL(reason, "its motors are off: an operator must arm it first");
}

static bool can_navigate(const struct rover *rover, struct error *reason)
{
	const struct readings *readings = &rover->readings;

	if (!PACKET_MAP_NEED(rover->options.packet_map, reason, PACKET_POSITION, PACKET_STATE,
			     PACKET_DISABLE, PACKET_CLEAR, PACKET_POSITION_LEG, PACKET_START) ||
	    !has_power(rover, reason))
		return false;
	if (!readings->state_ms)
		return FAIL(reason, "Autonomy has not answered");
	return readings_have_position(readings, readings->heard_ms) ||
	       FAIL(reason, "it has no position");
}

static bool rover_can(void *context, enum command_kind kind, struct error *reason)
{
	const struct rover *rover = context;
	const struct packet_map *packet_map = rover->options.packet_map;

	switch (kind) {
	case COMMAND_HOLD:
	case COMMAND_LAND:
	case COMMAND_DISARM:
		return PACKET_MAP_NEED(packet_map, reason,
				       packet_map->entry[PACKET_STATE] ? PACKET_DISABLE
								       : PACKET_DRIVE);
	case COMMAND_KILL:
		return PACKET_MAP_NEED(packet_map, reason, PACKET_BUS_STATUS, PACKET_ENABLE_BUS,
				       rover->options.kills_by_estop ? PACKET_ESTOP
								     : PACKET_DISABLE_BUS);
	case COMMAND_ARM:
		return !rover->closing || FAIL(reason, "its link is stopping");
	case COMMAND_TAKEOFF:
		return has_power(rover, reason);
	default:
		return can_navigate(rover, reason);
	}
}

/* Trusts Autonomy's last report however old it is, since newer versions report only changes. If it
 * does not answer a stop, it is taken to be dead. */
static bool autonomy_is_at_work(const struct rover *rover)
{
	return readings_autonomy_is_busy(&rover->readings) &&
	       !autonomy_is_unanswered(&rover->autonomy, rover->readings.heard_ms);
}

static bool can_arm(const struct rover *rover, const struct command *command, struct error *reason)
{
	if (has_power(rover, reason))
		return true;
	if (*command->job || !PACKET_MAP_NEED(rover->options.packet_map, reason, PACKET_ENABLE_BUS))
		return false;
	return !autonomy_is_at_work(rover) ||
	       FAIL(reason, "Autonomy is not idle, and would drive off: hold first");
}

static void begin_arming(struct rover *rover)
{
	struct error ignored;

	if (!has_power(rover, &ignored)) {
		rover->releasing = true;
		rover->power_asked_ms = rover->power_send_ms = 0;
	}
	rover->goal = GOAL_ARMED;
}

/* Autonomy keeps its last limit, so where Muster sets limits, every leg has one. */
static void lead(struct rover *rover, const struct leg *leg)
{
	struct leg limited = *leg;

	if (isnan(leg->power) && !isnan(rover->options.top_speed))
		limited.power = rover->options.effort;
	stream_end(&rover->stream);
	rover->armed = true;
	rover->halted = false;
	rover->roll_until_ms = 0;
	autonomy_go(&rover->autonomy, &limited);
}

static enum link_way choose_way(void *context, const struct command *command, struct error *reason)
{
	const struct rover *rover = context;

	switch (command->kind) {
	case COMMAND_ADOPT:
		error_set(reason, "the rover was stopped when its link restarted");
		return LINK_REFUSED;
	case COMMAND_ARM:
	case COMMAND_TAKEOFF:
		return can_arm(rover, command, reason) ? LINK_BY_DRIVER : LINK_REFUSED;
	case COMMAND_DISARM:
	case COMMAND_LAND:
	case COMMAND_KILL:
		return LINK_BY_DRIVER;
	default:
		return rover->search ? LINK_BY_DRIVER : LINK_BY_TARGETS;
	}
}

static void begin(void *context, const struct command *command, enum link_way way,
		  UNUSED int64_t now_ms)
{
	struct rover *rover = context;

	rover->halted = false;
	if (command->kind == COMMAND_ARM || command->kind == COMMAND_TAKEOFF) {
		begin_arming(rover);
	} else if (command->kind == COMMAND_DISARM || command->kind == COMMAND_LAND) {
		rover->goal = GOAL_AT_REST;
		rover_stop(rover);
	} else if (command->kind == COMMAND_KILL) {
		rover->goal = GOAL_MOTORS_OFF;
		rover_latch_kill(rover);
	} else if (way == LINK_BY_DRIVER) {
		rover->goal = GOAL_FIND;
		lead(rover, rover->search);
	}
}

static void forget(void *context)
{
	struct rover *rover = context;
	const struct task *task = &rover->link->status.task;

	rover->goal = GOAL_NONE;
	rover->releasing = false;
	if (task->kind == COMMAND_GOTO && task->outcome == OUTCOME_DONE &&
	    rover->autonomy.phase == AUTONOMY_DRIVING)
		rover->roll_until_ms = NEVER;
	else if (autonomy_has_leg(&rover->autonomy))
		rover_stop(rover);
}

static void go(void *context, const struct link_target *target, UNUSED int64_t now_ms)
{
	struct rover *rover = context;
	double power = target->speed / rover->options.top_speed;
	const struct leg leg = {
		.packet_kind = PACKET_POSITION_LEG,
		.point = target->point,
		.kind = -1, /* stop there */
		.power = isnan(power) ? NAN : fmax(LEAST_POWER, fmin(power, 1)),
	};

	lead(rover, &leg);
}

static void halt(void *context, UNUSED int64_t now_ms)
{
	struct rover *rover = context;

	rover->halted = true;
	rover_stop(rover);
}

static void resume(void *context, UNUSED int64_t now_ms)
{
	struct rover *rover = context;

	lead(rover, &rover->autonomy.leg);
}

static void finish(void *context, UNUSED int64_t now_ms)
{
	struct rover *rover = context;

	rover->goal = GOAL_AT_HOME;
}

static void send_streamed(void *context, const struct entry *entry,
			  const struct rove_packet *packet)
{
	const struct rover *rover = context;
	bool by_tcp = rover->stream.by_tcp && rover->stream.running;

	(by_tcp ? rover->options.tcp_sink : rover->options.sink)(rover->options.context, entry,
								 packet);
}

struct link_driver rover_init(struct rover *rover, struct link *link,
			      const struct rover_options *options)
{
	*rover = (struct rover){
		.link = link,
		.options = *options,
		.sender = { options->packet_map, options->sink, options->context },
		.stream_sender = { options->packet_map, send_streamed, rover },
		.autonomy = { .sender = &rover->sender, .readings = &rover->readings },
		.stream = { &rover->stream_sender, options->tcp_recall, options->context },
	};
	readings_init(&rover->readings, options->packet_map, &link->telemetry);

	/* It may be driving a leg that nobody watches any more, and the newer Autonomy tells its
	 * state only in answer to a command. */
	autonomy_stop(&rover->autonomy);
	return (struct link_driver){ .can = rover_can,
				     .choose_way = choose_way,
				     .begin = begin,
				     .forget = forget,
				     .go = go,
				     .halt = halt,
				     .resume = resume,
				     .finish = finish,
				     .must_be_stopped = true,
				     .context = rover };
}

bool rover_search(struct rover *rover, const struct leg *leg, int64_t task, uint64_t sequence,
		  void *ticket, int64_t now_ms, struct error *reason)
{
	struct command command = command_of(COMMAND_GOTO);

	if (!PACKET_MAP_NEED(rover->options.packet_map, reason, leg->packet_kind) ||
	    !link_allows(rover->link, &(struct link_target){ leg->point, NAN, NAN, NAN }, reason) ||
	    !link_allows_search(rover->link, leg->point, leg->radius, reason))
		return false;
	command.task = task;
	command.target = leg->point;
	command.radius = leg->radius;
	rover->search = leg;
	link_command(rover->link, &(struct link_request){ &command, sequence, ticket }, now_ms);
	rover->search = NULL;
	return true;
}

bool rover_lets_send(const struct rover *rover, const struct entry *entry, struct error *reason)
{
	const struct autonomy_client *autonomy = &rover->autonomy;

	switch (packet_map_identify(rover->options.packet_map, entry)) {
	case PACKET_ENABLE_BUS:
	case PACKET_SET_BUS:
	case PACKET_REBOOT:
		return !rover->killed || has_power(rover, reason);
	case PACKET_DRIVE:
	case PACKET_DRIVE_WHEELS:
		if (!has_power(rover, reason))
			return false;
		if (autonomy_has_leg(autonomy) || autonomy_is_at_work(rover))
			return FAIL(reason, "Autonomy is driving it: hold first");
		return true;
	case PACKET_START:
	case PACKET_POSITION_LEG:
	case PACKET_MARKER_LEG:
	case PACKET_OBJECT_LEG:
	case PACKET_CLEAR:
		if (!has_power(rover, reason))
			return false;
		if (autonomy_has_leg(autonomy))
			return FAIL(reason, "it is on a leg of Muster's: hold first");
		return autonomy->phase == AUTONOMY_FREE ||
		       FAIL(reason, "it has not yet shown that it has stopped");
	default:
		return true;
	}
}

bool rover_stream(struct rover *rover, int64_t grant, const struct composed *composed, double hz,
		  bool by_tcp, int64_t now_ms, struct error *reason)
{
	if (rover->closing)
		return FAIL(reason, "its link is stopping");
	if (!rover_lets_send(rover, composed->entry, reason) ||
	    !stream_ask(&rover->stream, grant, composed, hz, by_tcp, now_ms, reason))
		return false;
	if (!stream_drives(&rover->stream) ||
	    reported_within(rover->readings.heard_ms, now_ms, POSITION_LOST_MS))
		return true;
	stream_end(&rover->stream);
	return FAIL(reason, "not reached: the rover is not heard");
}

bool rover_may_be_moving(const struct rover *rover, int64_t now_ms)
{
	return rover->started || autonomy_has_leg(&rover->autonomy) ||
	       readings_autonomy_is_busy(&rover->readings) || stream_drives(&rover->stream) ||
	       readings_show_motion(&rover->readings, now_ms);
}

void rover_close(struct rover *rover, int64_t now_ms)
{
	bool may_move = rover_may_be_moving(rover, now_ms);

	rover->closing = true;
	link_task_end(rover->link, OUTCOME_FAILED, "its link was stopped");
	stream_end(&rover->stream);
	if (may_move)
		rover_stop(rover);
}

bool rover_has_stopped(const struct rover *rover)
{
	const struct autonomy_client *autonomy = &rover->autonomy;
	bool was_never_led = !rover->readings.state_ms && !autonomy->clears;

	return !rover->stream.zeros_left && (autonomy->phase == AUTONOMY_FREE || was_never_led) &&
	       (!rover->killed || rover->readings.motors_on == TRUTH_NO);
}

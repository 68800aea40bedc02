/* Carries packets between the rover's driver and the simulator, in virtual time. */
#include "test/unit/rovecommd/rover_rig.h"

#include <math.h>
#include <sys/param.h>

static void enqueue_packet(struct rover_rig *rig, const struct entry *to,
			   const struct rove_packet *packet)
{
	const struct entry *entry = manifest_first_with_id(rig->manifest, packet->id);
	struct rover_rig_packet *queued = &rig->packets[rig->enqueued % ROVER_RIG_IN_FLIGHT];

	if (!sim_lets_pass(&rig->sim) || rig->dropped[packet_map_identify(&rig->packet_map, entry)])
		return;
	if (++rig->enqueued - rig->delivered > ROVER_RIG_IN_FLIGHT ||
	    packet->length > ROVER_RIG_PACKET_BYTES)
		ck_abort_msg("no room for a packet");
	queued->due_ms = rig->now_ms + rig->options.delay_ms;
	queued->to = to;
	queued->length = packet->length;
	memcpy(queued->bytes, packet->bytes, packet->length);
}

static void from_driver(void *context, const struct entry *entry, const struct rove_packet *packet)
{
	struct rover_rig *rig = context;
	enum packet_kind packet_kind = packet_map_identify(&rig->packet_map, entry);

	rig->sent[packet_kind]++;
	rig->last_sent_ms[packet_kind] = rig->now_ms;
	enqueue_packet(rig, entry, packet);
}

static void from_sim(void *context, UNUSED const struct board *from,
		     const struct rove_packet *packet)
{
	enqueue_packet(context, NULL, packet);
}

static void on_note(void *context, const char *text)
{
	struct rover_rig *rig = context;

	if (strncmp(text, "leg to", strlen("leg to")) == 0 && rig->leg_count < ROVER_RIG_MAX_LEGS)
		rig->legs[rig->leg_count++] = rig->sim.leg.point;
}

static void on_status(UNUSED void *context, UNUSED const struct vehicle_status *status,
		      UNUSED int64_t now_ms)
{
}

static void on_telemetry(UNUSED void *context, UNUSED const struct telemetry *telemetry,
			 UNUSED int64_t now_ms)
{
}

static void on_answer(UNUSED void *context, void *ticket, bool ok, const char *message)
{
	struct rover_rig_answer *answer = ticket;

	ck_assert(!answer->given);
	*answer = (struct rover_rig_answer){ .given = true, .ok = ok };
	TEXT_SET(answer->message, "%s", message);
}

void rover_rig_restart_link(struct rover_rig *rig)
{
	const struct rover_options options = { .packet_map = &rig->packet_map,
					       .top_speed = 2,
					       .effort = 1,
					       .kills_by_estop = rig->options.kills_by_estop,
					       .sink = from_driver,
					       .context = rig };
	struct link_driver driver = rover_init(&rig->rover, &rig->link, &options);

	mission_clear(&rig->link.route);
	link_init(&rig->link, &(struct link_options){ .boot = "boot", .authority = "full" },
		  &driver,
		  &(struct link_output){
			  .status = on_status, .telemetry = on_telemetry, .answer = on_answer });
	link_set_arbiter(&rig->link, true, rig->now_ms);
	rig->link_dead = false;
	rig->due_ms = 0;
}

struct rover_rig *rover_rig_open(struct rover_rig_options options)
{
	static struct rover_rig rig;
	struct error error;

	if (rig.manifest)
		manifest_free(rig.manifest);
	mission_clear(&rig.link.route);
	rig = (struct rover_rig){ .options = options, .now_ms = 1000000 };
	rig.manifest = manifest_load(options.manifest ?: ROVER_RIG_MANIFEST, &error);
	ck_assert_msg(rig.manifest, "%s", error.text);
	packet_map_init(&rig.packet_map, rig.manifest);
	sim_init(&rig.sim,
		 &(struct sim_options){ &rig.packet_map, ROVER_RIG_START, 2, 1, options.loss,
					options.seed, options.states_on_events, from_sim, on_note,
					NULL, &rig, options.noise, 1 },
		 rig.now_ms);
	rover_rig_restart_link(&rig);
	ROVER_RIG_UNTIL(&rig,
			rig.rover.autonomy.phase == AUTONOMY_FREE && rig.link.telemetry.home.at_ms,
			20);
	return &rig;
}

static void deliver_packet(struct rover_rig *rig, const struct rover_rig_packet *queued)
{
	struct rove_packet packet;

	if (rove_datagram_read(queued->bytes, queued->length, &packet) != ROVE_WHOLE)
		ck_abort_msg("a packet is not whole");

	const struct entry *entry = manifest_first_with_id(rig->manifest, packet.id);

	if (queued->to) {
		sim_receive(&rig->sim, queued->to->board->address, &packet, false);
		rig->longest_queue = MAX(rig->longest_queue, rig->sim.leg_count);
	} else if (entry->section != SECTION_COMMANDS && !rig->link_dead) {
		rover_receive(&rig->rover, entry, &packet, rig->now_ms);
		rig->due_ms = 0;
	}
}

/* The driver steps only when it asked to or a packet came, as in the daemon. */
void rover_rig_run(struct rover_rig *rig, int64_t duration_ms)
{
	for (int64_t end_ms = rig->now_ms + duration_ms; rig->now_ms < end_ms; rig->now_ms++) {
		sim_advance(&rig->sim, rig->now_ms);
		while (rig->delivered < rig->enqueued &&
		       rig->packets[rig->delivered % ROVER_RIG_IN_FLIGHT].due_ms <= rig->now_ms) {
			deliver_packet(rig, &rig->packets[rig->delivered % ROVER_RIG_IN_FLIGHT]);
			rig->delivered++;
		}
		for (int turns = 0; !rig->link_dead && rig->due_ms <= rig->now_ms; turns++) {
			int64_t driver_due_ms = rover_step(&rig->rover, rig->now_ms);
			int64_t link_due_ms = link_step(&rig->link, rig->now_ms);

			rig->due_ms = MIN(driver_due_ms, link_due_ms);
			if (turns > 10)
				ck_abort_msg("the driver spins");
		}
	}
}

struct geo_point rover_rig_point(double north, double east)
{
	return geo_point_at(ROVER_RIG_START, (struct geo_offset){ north, east });
}

struct command rover_rig_goto(double north, double east)
{
	struct command command = command_of(COMMAND_GOTO);

	command.target = rover_rig_point(north, east);
	return command;
}

struct command rover_rig_patrol(int loops)
{
	struct command command = command_of(COMMAND_PATROL);

	command.loops = loops;
	command.height = 30;
	command.route = test_route(3);
	command.route.items[0].point = rover_rig_point(20, 0);
	command.route.items[1].point = rover_rig_point(20, 20);
	command.route.items[2].point = rover_rig_point(0, 20);
	return command;
}

struct rover_rig_answer *rover_rig_give(struct rover_rig *rig, struct command command)
{
	command.task = ++rig->tasks;

	struct rover_rig_answer *answer =
		&rig->answers[(size_t)command.task % ARRAY_LEN(rig->answers)];

	*answer = (struct rover_rig_answer){ 0 };
	link_command(&rig->link, &(struct link_request){ &command, (uint64_t)command.task, answer },
		     rig->now_ms);
	rig->due_ms = 0;
	return answer;
}

struct rover_rig_answer *rover_rig_ask(struct rover_rig *rig, struct command command)
{
	struct rover_rig_answer *answer = rover_rig_give(rig, command);

	ROVER_RIG_UNTIL(rig, answer->given, 140);
	return answer;
}

void rover_rig_do(struct rover_rig *rig, struct command command)
{
	const struct rover_rig_answer *answer = rover_rig_ask(rig, command);

	ck_assert_msg(answer->ok, "%s: %s", command_names[command.kind], answer->message);
}

void rover_rig_say(struct rover_rig *rig, const char *line)
{
	struct error error;

	ck_assert(sim_say(&rig->sim, line, &error));
}

void rover_rig_expect_end(struct rover_rig *rig, enum task_outcome outcome, const char *words)
{
	const struct task *task = &rig->link.status.task;

	ROVER_RIG_UNTIL(rig, task->phase == PHASE_ENDED, 600);
	ck_assert_msg(task->outcome == outcome, "%s: %s", task_outcome_names[task->outcome],
		      task->text);
	ASSERT_CONTAINS(task->text, words);
}

void rover_rig_expect_standing(struct rover_rig *rig)
{
	struct geo_point before = rig->sim.position;

	ck_assert_str_eq(rig->sim.state, "Idle");
	rover_rig_run(rig, 10000);
	ck_assert_double_eq(geo_distance(before, rig->sim.position), 0);
}

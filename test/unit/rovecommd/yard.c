#include "test/unit/rovecommd/yard.h"

#include <math.h>
#include <sys/param.h>

static void depart(struct yard *yard, const struct entry *to, const struct rove_packet *packet)
{
	const struct entry *entry = manifest_first_with_id(yard->manifest, packet->id);
	struct yard_flight *flight = &yard->flights[yard->departed % YARD_IN_FLIGHT];

	if (!sim_lets_pass(&yard->sim) || yard->dropped[parts_identify(&yard->parts, entry)])
		return;
	if (++yard->departed - yard->landed > YARD_IN_FLIGHT || packet->length > YARD_PACKET_BYTES)
		ck_abort_msg("no room for a packet");
	flight->due_ms = yard->now_ms + yard->options.delay_ms;
	flight->to = to;
	flight->length = packet->length;
	memcpy(flight->bytes, packet->bytes, packet->length);
}

static void from_driver(void *context, const struct entry *entry, const struct rove_packet *packet)
{
	struct yard *yard = context;
	enum part part = parts_identify(&yard->parts, entry);

	yard->sent[part]++;
	yard->last_sent_ms[part] = yard->now_ms;
	depart(yard, entry, packet);
}

static void from_sim(void *context, UNUSED const struct board *from,
		     const struct rove_packet *packet)
{
	depart(context, NULL, packet);
}

static void on_note(void *context, const char *text)
{
	struct yard *yard = context;

	if (strncmp(text, "leg to", strlen("leg to")) == 0 && yard->leg_count < YARD_MAX_LEGS)
		yard->legs[yard->leg_count++] = yard->sim.leg.point;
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
	struct yard_answer *answer = ticket;

	ck_assert(!answer->given);
	*answer = (struct yard_answer){ .given = true, .ok = ok };
	TEXT_SET(answer->message, "%s", message);
}

void yard_restart_link(struct yard *yard)
{
	const struct rover_options options = { .parts = &yard->parts,
					       .top_speed = 2,
					       .effort = 1,
					       .kills_by_estop = yard->options.kills_by_estop,
					       .sink = from_driver,
					       .context = yard };
	struct link_driver driver = rover_init(&yard->rover, &yard->link, &options);

	link_init(&yard->link, &(struct link_options){ .boot = "boot", .authority = "full" },
		  &driver,
		  &(struct link_output){
			  .status = on_status, .telemetry = on_telemetry, .answer = on_answer });
	link_set_arbiter(&yard->link, true, yard->now_ms);
	yard->link_dead = false;
	yard->due_ms = 0;
}

struct yard *yard_open(struct yard_options options)
{
	static struct yard yard;
	struct error error;

	if (yard.manifest)
		manifest_free(yard.manifest);
	yard = (struct yard){ .options = options, .now_ms = 1000000 };
	yard.manifest = manifest_load(options.manifest ?: YARD_MANIFEST, &error);
	ck_assert_msg(yard.manifest, "%s", error.text);
	parts_find(&yard.parts, yard.manifest);
	sim_init(&yard.sim,
		 &(struct sim_options){ &yard.parts, YARD_START, 2, 1, options.loss, options.seed,
					options.states_on_events, from_sim, on_note, NULL, &yard,
					options.noise, 1 },
		 yard.now_ms);
	yard_restart_link(&yard);
	YARD_UNTIL(&yard, yard.rover.pilot.phase == PILOT_FREE && yard.link.telemetry.home.at_ms,
		   20);
	return &yard;
}

static void land(struct yard *yard, const struct yard_flight *flight)
{
	struct rove_packet packet;

	if (rove_datagram_read(flight->bytes, flight->length, &packet) != ROVE_WHOLE)
		ck_abort_msg("a packet is not whole");

	const struct entry *entry = manifest_first_with_id(yard->manifest, packet.id);

	if (flight->to) {
		sim_receive(&yard->sim, flight->to->board->address, &packet, false);
		yard->longest_queue = MAX(yard->longest_queue, yard->sim.leg_count);
	} else if (entry->section != SECTION_COMMANDS && !yard->link_dead) {
		rover_receive(&yard->rover, entry, &packet, yard->now_ms);
		yard->due_ms = 0;
	}
}

/* The driver steps only when it asked to or a packet came, as in the daemon. */
void yard_run(struct yard *yard, int64_t duration_ms)
{
	for (int64_t end_ms = yard->now_ms + duration_ms; yard->now_ms < end_ms; yard->now_ms++) {
		sim_advance(&yard->sim, yard->now_ms);
		while (yard->landed < yard->departed &&
		       yard->flights[yard->landed % YARD_IN_FLIGHT].due_ms <= yard->now_ms) {
			land(yard, &yard->flights[yard->landed % YARD_IN_FLIGHT]);
			yard->landed++;
		}
		for (int turns = 0; !yard->link_dead && yard->due_ms <= yard->now_ms; turns++) {
			int64_t driver_due_ms = rover_step(&yard->rover, yard->now_ms);
			int64_t link_due_ms = link_step(&yard->link, yard->now_ms);

			yard->due_ms = MIN(driver_due_ms, link_due_ms);
			if (turns > 10)
				ck_abort_msg("the driver spins");
		}
	}
}

struct geo_point yard_point(double north, double east)
{
	return geo_point_at(YARD_START, (struct geo_offset){ north, east });
}

struct command yard_goto(double north, double east)
{
	struct command command = command_of(COMMAND_GOTO);

	command.target = yard_point(north, east);
	return command;
}

struct command yard_patrol(int loops)
{
	struct command command = command_of(COMMAND_PATROL);

	command.loops = loops;
	command.height = 30;
	command.route = test_route(3);
	command.route.items[0].point = yard_point(20, 0);
	command.route.items[1].point = yard_point(20, 20);
	command.route.items[2].point = yard_point(0, 20);
	return command;
}

struct yard_answer *yard_give(struct yard *yard, struct command command)
{
	command.task = ++yard->tasks;

	struct yard_answer *answer =
		&yard->answers[(size_t)command.task % ARRAY_LEN(yard->answers)];

	*answer = (struct yard_answer){ 0 };
	link_command(&yard->link,
		     &(struct link_request){ &command, (uint64_t)command.task, answer },
		     yard->now_ms);
	yard->due_ms = 0;
	return answer;
}

struct yard_answer *yard_ask(struct yard *yard, struct command command)
{
	struct yard_answer *answer = yard_give(yard, command);

	YARD_UNTIL(yard, answer->given, 140);
	return answer;
}

void yard_do(struct yard *yard, struct command command)
{
	const struct yard_answer *answer = yard_ask(yard, command);

	ck_assert_msg(answer->ok, "%s: %s", command_names[command.kind], answer->message);
}

void yard_say(struct yard *yard, const char *line)
{
	struct error error;

	ck_assert(sim_say(&yard->sim, line, &error));
}

void yard_expect_end(struct yard *yard, enum task_outcome outcome, const char *words)
{
	const struct task *task = &yard->link.status.task;

	YARD_UNTIL(yard, task->phase == PHASE_ENDED, 600);
	ck_assert_msg(task->outcome == outcome, "%s: %s", task_outcome_names[task->outcome],
		      task->text);
	ASSERT_CONTAINS(task->text, words);
}

void yard_expect_standing(struct yard *yard)
{
	struct geo_point before = yard->sim.position;

	ck_assert_str_eq(yard->sim.state, "Idle");
	yard_run(yard, 10000);
	ck_assert_double_eq(geo_distance(before, yard->sim.position), 0);
}

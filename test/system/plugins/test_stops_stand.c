/* Presses safety commands at random moments, while dispatch and a schedule both want each aircraft,
 * and checks that none is undone. Every process is real, and each aircraft has an operator on a
 * thread of its own. STOP_PRESSES sets how many presses there are. */
#include "libcommon/http/fleet_client.h"
#include "test/support/stack.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define INCIDENTS "/plugins/dispatch/api/incidents"

enum {
	MAX_AIRCRAFT = 40,
	POLL_MS = 200,
	START_PATIENCE_MS = 20000,
	SHOW_PATIENCE_MS = 15000,
	WATCH_MS = 3300, /* longer than a schedule's period and dispatch's review */
};

enum press { HOLD, LAND, RETURN_HOME, KILL, JOB_STOP, ALL_HOME, CONSENT, PRESS_KINDS };

static const char *const press_names[] = { "hold",     "land",	   "return_home", "kill",
					   "job stop", "all home", "consent" };

struct operator_thread {
	pthread_t thread;
	char name[NAME_SIZE];
	struct process *sim;
	struct fleet_client *api, *plugin;
	json_t *view;
	char incidents[2][24];
	struct error error; /* of the last call */
};

static atomic_int presses_begun, pressed[PRESS_KINDS], met_a_job, met_in_the_air;
static int presses_wanted;

static void rest_ms(unsigned ms)
{
	usleep(ms * 1000);
}

static bool succeeded(json_t *answer)
{
	json_decref(answer);
	return answer;
}

static const json_t *look(struct operator_thread *self)
{
	json_decref(self->view);
	self->view = fleet_call(self->api, HTTP_GET, NULL, &self->error, "/drones/%s", self->name);
	ck_assert_msg(self->view, "%s", self->error.text);
	return self->view;
}

static bool is_stopped(const json_t *view)
{
	return json_is_object(json_object_get(view, "stopped"));
}

static bool has_job(const json_t *view)
{
	return *json_get_text(view, "job");
}

/* On its way anywhere but home or down. */
static bool is_sent_out(const json_t *view)
{
	static const char *const moves[] = { "takeoff", "goto", "orbit", "patrol", NULL };
	const json_t *task = json_object_get(view, "task");

	return text_index(moves, json_get_text(task, "command")) >= 0 &&
	       (json_has_text(task, "phase", "running") || json_has_text(task, "phase", "waiting"));
}

static bool is_flown_out(const json_t *view)
{
	return is_sent_out(view) && json_has_text(view, "landed_state", "AIRBORNE");
}

static bool shows_the_stop(const json_t *view)
{
	return is_stopped(view) && !is_sent_out(view);
}

static bool comes_true(struct operator_thread *self, bool (*test)(const json_t *view), int limit_ms)
{
	for (int64_t give_up_ms = clock_now_ms() + limit_ms; !test(look(self)); rest_ms(POLL_MS))
		if (clock_now_ms() > give_up_ms)
			return false;
	return true;
}

/* Ends what the last press left, and leaves two incidents that only this aircraft may answer. */
static void release(struct operator_thread *self)
{
	struct fleet_client *api = self->api;

	succeeded(fleet_call(api, HTTP_DELETE, NULL, &self->error, "/drones/%s/job", self->name));
	for (size_t i = 0; i < ARRAY_LEN(self->incidents); i++) {
		if (*self->incidents[i])
			succeeded(fleet_call(api, HTTP_PATCH,
					     json_pack("{ss}", "status", "cancelled"), &self->error,
					     INCIDENTS "/%s", self->incidents[i]));

		json_t *raised = fleet_call(api, HTTP_POST,
					    json_pack("{sf sf ss}", "lat", i ? 47.0006 : 46.9994,
						      "lon", 8.0, "drone", self->name),
					    &self->error, INCIDENTS);

		ck_assert_msg(raised, "%s", self->error.text);
		TEXT_SET(self->incidents[i], "%s", json_get_text(raised, "id"));
		json_decref(raised);
	}
	succeeded(
		fleet_call(api, HTTP_DELETE, NULL, &self->error, "/drones/%s/control", self->name));
}

/* Returns whether that was a stop. A command that the aircraft cannot obey still is. */
static bool press(struct operator_thread *self, enum press kind)
{
	if (kind == JOB_STOP)
		return succeeded(fleet_call(self->api, HTTP_DELETE, NULL, &self->error,
					    "/drones/%s/job", self->name));
	if (kind == ALL_HOME) {
		succeeded(fleet_call(self->api, HTTP_POST,
				     json_pack("{s[s]}", "drones", self->name), &self->error,
				     "/fleet/return_home"));
	} else if (kind != CONSENT) {
		succeeded(fleet_call(self->api, HTTP_POST, NULL, &self->error, "/drones/%s/%s",
				     self->name, press_names[kind]));
	} else if (is_flown_out(self->view)) {
		process_say(self->sim, "consent off");
		comes_true(self, is_stopped, SHOW_PATIENCE_MS);
		process_say(self->sim, "consent on");
	} else {
		return false;
	}
	return true;
}

static void require(struct operator_thread *self, bool holds, enum press kind, const char *problem)
{
	ck_assert_msg(holds, "%s after %s: %s; its task is %s", self->name, press_names[kind],
		      problem, json_to_text(json_object_get(self->view, "task")));
}

/* The bundled plugins leave a stopped vehicle alone by themselves, so they never try the arbiter.
 */
static bool starts_regardless(struct operator_thread *self)
{
	return succeeded(
		fleet_call(self->plugin, HTTP_POST,
			   json_pack("{ss s{ss}}", "plugin", "patrol", "args", "route", "60,0"),
			   &self->error, "/drones/%s/job", self->name));
}

static void watch(struct operator_thread *self, enum press kind)
{
	require(self, comes_true(self, shows_the_stop, SHOW_PATIENCE_MS), kind,
		"it never showed the stop");
	require(self, !starts_regardless(self), kind, "a plugin started a job");
	require(self, strstr(self->error.text, "stopped by"), kind, self->error.text);
	for (int64_t until_ms = clock_now_ms() + WATCH_MS; clock_now_ms() < until_ms;
	     rest_ms(POLL_MS)) {
		require(self, is_stopped(look(self)), kind, "the stop lapsed");
		require(self, !is_sent_out(self->view), kind, "it was sent out again");
	}
}

/* Some presses race with the start that follows the release, and the others come in a job. */
static void await_moment(struct operator_thread *self, enum press kind)
{
	if (kind == CONSENT)
		comes_true(self, is_flown_out, START_PATIENCE_MS);
	if (kind == CONSENT || arc4random_uniform(5) == 0)
		rest_ms(arc4random_uniform(300));
	else if (comes_true(self, has_job, START_PATIENCE_MS))
		rest_ms(arc4random_uniform(5000));
	look(self);
}

static void *operate(void *context)
{
	struct operator_thread *self = context;

	for (int number; (number = presses_begun++) < presses_wanted;) {
		enum press kind = number % PRESS_KINDS;
		int attempts = 0;

		do {
			require(self, attempts++ < 8, kind, "nothing started it any more");
			release(self);
			await_moment(self, kind);
		} while (!press(self, kind));
		pressed[kind]++;
		met_a_job += has_job(self->view) || kind == CONSENT;
		met_in_the_air += json_has_text(self->view, "landed_state", "AIRBORNE");
		watch(self, kind);
	}
	return NULL;
}

static void add_aircraft(const struct stack *stack, struct operator_thread *self, int number)
{
	TEXT_SET(self->name, "quad%d", number);
	self->api = fleet_client_new(
		&(struct fleet_access){ .dir = stack->dir, .token_name = "admin.token" });
	self->plugin = fleet_client_new(
		&(struct fleet_access){ .dir = stack->dir, .token_name = "plugin-patrol.token" });
	self->sim = process_start(stack->dir,
				  ARGS("mspsim", "--airframe", "copter", "--udp", "127.0.0.1:0",
				       "--uid", test_text("%d", number), "--time-scale", "4",
				       "--pilot", "auto", "--radio", number % 2 ? "50hz" : "none",
				       "--set", "nav_wp_mission_restart=START"));
	process_start(stack->dir, ARGS("mspd", "--name", self->name, "--udp", self->sim->address,
				       "--bind", "127.0.0.1:0", "--authority", "modes"));
}

static void add_schedule(const struct stack *stack, const struct operator_thread *self)
{
	const char *path = test_text("/plugins/patrol/schedules/%s", self->name);
	const char *body = test_requote(test_text(
		"{'drone':'%s','every_minutes':0.05,'args':{'route':'60,0 0,60','altitude':15}}",
		self->name));

	WAIT_UNTIL_DOING(api_call(&stack->admin, "PUT", path, body).status == 200, 90,
			 rest_ms(POLL_MS));
}

/* What the arbiter allowed between each stop and its release, which polling could miss. */
static const char *starts_while_stopped(const struct stack *stack)
{
	return stack_sql(stack,
			 "SELECT seq, vehicle, command FROM (SELECT *,"
			 " max(iif(command = 'vehicle_stopped', seq, 0)) OVER so_far AS stopped,"
			 " max(iif(command = 'vehicle_released', seq, 0)) OVER so_far AS released"
			 " FROM activity WINDOW so_far AS (PARTITION BY vehicle ORDER BY seq))"
			 " WHERE ok AND stopped > released AND command IN ('job_start', 'resume', "
			 "'job_resume')");
}

START_TEST(no_stop_is_undone)
{
	static struct operator_thread operators[MAX_AIRCRAFT];
	const char *wanted = getenv("STOP_PRESSES");

	presses_wanted = wanted ? (int)strtol(wanted, NULL, 10) : PRESS_KINDS;

	const struct stack stack = stack_start(NULL);
	int count = MIN(MAX(presses_wanted / 25, PRESS_KINDS), MAX_AIRCRAFT);
	const struct process *dispatch = process_start(stack.dir, ARGS("muster-dispatch"));

	process_start(stack.dir, ARGS("muster-patrol"));
	for (int i = 0; i < count; i++)
		add_aircraft(&stack, &operators[i], i + 1);
	WAIT_UNTIL(process_printed(dispatch, "announced"), 30);
	API_EXPECT(&stack.admin, 200, "POST", "/plugins/dispatch/api/dispatch/mode",
		   "{\"altitude\":15,\"scene_seconds\":1}");
	for (int i = 0; i < count; i++)
		add_schedule(&stack, &operators[i]);
	for (int i = 0; i < count; i++)
		ck_assert_int_eq(pthread_create(&operators[i].thread, NULL, operate, &operators[i]),
				 0);
	for (int i = 0; i < count; i++) {
		pthread_join(operators[i].thread, NULL);
		fleet_client_free(operators[i].api);
		fleet_client_free(operators[i].plugin);
		json_decref(operators[i].view);
	}
	ck_assert_str_eq(starts_while_stopped(&stack), "");
	ck_assert_int_ge(met_a_job, presses_wanted / 4);
	for (int kind = 0; kind < PRESS_KINDS; kind++)
		printf("%d %s, ", pressed[kind], press_names[kind]);
	printf("%d in a job, %d in the air; starts by plugin:\n%s\n", met_a_job, met_in_the_air,
	       stack_sql(&stack, "SELECT operator, count(*) FROM activity WHERE command = "
				 "'job_start' AND ok GROUP BY 1"));
	process_stop_all();
}

TEST_MAIN(1800, ONCE(no_stop_is_undone))

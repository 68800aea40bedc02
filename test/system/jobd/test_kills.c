/* Every daemon is killed in turn, at random moments, while jobs start and end and accounts are
 * made. Whatever the API acknowledged must then be there once. MUSTER_KILLS sets how many kills. */
#include "libcommon/http/fleet_client.h"
#include "test/support/scripted_link.h"
#include "test/support/stack.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { SCRIPTED = 3, VEHICLES = SCRIPTED + 1, PAUSE_US = 5000, TRIES_BEFORE_ENDING = 40 };

struct worker {
	pthread_t thread;
	struct fleet_client *client;
	char vehicle[NAME_SIZE];
	json_t *jobs;	/* acknowledged starts: by id, the result that was acknowledged, or "" */
	json_t *gotos;	/* the north of each acknowledged one */
	json_t *tokens; /* by account */
};

static struct stack stack;
static struct worker workers[VEHICLES + 1];
static atomic_bool stopping;
static atomic_int jobs_ended;

/* Takes over the body. */
static json_t *call(struct worker *worker, enum http_method method, const char *what, json_t *body,
		    const char *key)
{
	struct fleet_reply reply;
	char path[80];

	TEXT_SET(path, "/drones/%s/%s", worker->vehicle, what);
	if (!fleet_client_call(worker->client,
			       &(struct fleet_request){ method, path, body, .key = key }, &reply))
		usleep(PAUSE_US);
	json_decref(body);
	return reply.json;
}

/* A start that lost its fleetd would hold the vehicle until its lease ran out. */
static json_t *start(struct worker *worker, int round)
{
	json_t *job = NULL;
	char key[64];

	TEXT_SET(key, "%s-%d", worker->vehicle, round);
	for (int tries = 1; !job && !stopping; tries++) {
		job = call(worker, HTTP_POST, "job",
			   json_pack("{ss s{s[[ii]]}}", "plugin", "patrol", "args", "route",
				     20 + round % 100, round / 100),
			   key);
		if (!job && tries % TRIES_BEFORE_ENDING == 0)
			json_decref(call(worker, HTTP_DELETE, "job", NULL, NULL));
	}
	return job;
}

static void *fly_jobs(void *context)
{
	struct worker *worker = context;

	for (int round = 0; !stopping; round++) {
		json_t *job = start(worker, round);

		if (!job)
			break;

		const char *id = json_get_text(job, "id");

		usleep(round % 4 * PAUSE_US);
		if (round % 3 == 0)
			json_decref(
				call(worker, HTTP_POST, round % 2 ? "hold" : "land", NULL, NULL));

		json_t *ended = call(worker, HTTP_DELETE, "job", json_pack("{ss}", "id", id), NULL);
		json_t *moved = call(worker, HTTP_POST, "goto",
				     json_pack("{si si}", "north", round, "east", 0), NULL);

		json_object_set_new(worker->jobs, id, json_string(json_get_text(ended, "result")));
		jobs_ended += ended != NULL;
		if (moved)
			json_array_append_new(worker->gotos, json_integer(round));
		json_decref(moved);
		json_decref(ended);
		json_decref(job);
	}
	return NULL;
}

static void *add_accounts(void *context)
{
	struct worker *worker = context;
	struct error ignored;
	char name[NAME_SIZE];

	for (int round = 0; !stopping && json_object_size(worker->tokens) < 900; round++) {
		TEXT_SET(name, "pilot%d", round);

		json_t *made = fleet_call(worker->client, HTTP_POST,
					  json_pack("{ss}", "name", name), &ignored, "/operators");

		if (made)
			json_object_set(worker->tokens, name, json_object_get(made, "token"));
		json_decref(made);
		usleep(20 * PAUSE_US);
	}
	return NULL;
}

static void start_workers(void)
{
	for (size_t i = 0; i < ARRAY_LEN(workers); i++) {
		workers[i].client = fleet_client_new(
			&(struct fleet_access){ .dir = stack.dir, .token_name = "admin.token" });
		workers[i].jobs = json_object();
		workers[i].gotos = json_array();
		workers[i].tokens = json_object();
	}
	for (size_t i = 0; i < ARRAY_LEN(workers); i++)
		ck_assert_int_eq(pthread_create(&workers[i].thread, NULL,
						i < VEHICLES ? fly_jobs : add_accounts,
						&workers[i]),
				 0);
}

static void kill_in_turn(struct process *const *daemons, size_t count, int64_t kills)
{
	unsigned seed = 1;

	for (int64_t i = 0; i < kills; i++) {
		struct process *victim = daemons[i % count];
		int wanted = jobs_ended + SCRIPTED;

		WAIT_UNTIL(jobs_ended >= wanted, 60);
		usleep(rand_r(&seed) % 50000);
		process_kill(victim);
		if (victim == stack.fleetd)
			stack_start_fleetd(&stack, NULL);
		else
			process_restart(victim);
	}
}

static void check_not_stuck(const char *vehicle)
{
	const char *path = test_text("/drones/%s/job", vehicle);

	WAIT_UNTIL_DOING(api_call(&stack.admin, "POST", path,
				  "{\"plugin\":\"patrol\",\"args\":{\"route\":[[0,0]]}}")
					 .status == 200,
			 30, (api_call(&stack.admin, "DELETE", path, NULL), usleep(50000)));
	api_call(&stack.admin, "DELETE", path, NULL);
	ck_assert(json_is_null(API_GET(&stack.admin, path)));
}

static void check_jobs(const struct worker *worker)
{
	const char *stored = stack_sql(
		&stack,
		test_text("SELECT id, result, (SELECT group_concat(command) FROM (SELECT command "
			  "FROM activity WHERE job_id = r.id AND (command = 'job_start' AND ok OR "
			  "command = 'job_end' AND message LIKE 'patrol %%') ORDER BY 1)) "
			  "FROM job_report r WHERE vehicle = '%s'",
			  worker->vehicle));
	const char *id;
	json_t *result;

	json_object_foreach(worker->jobs, id, result) {
		const char *row = strstr(stored, id);
		char said[16] = "", logged[64] = "";

		ck_assert_msg(row && !strstr(row + 1, id), "the job %s is not stored once", id);
		sscanf(row, "%*[^|]|%15[^|]|%63[^\n]", said, logged);
		ck_assert_str_eq(logged, "job_end,job_start");
		if (json_string_length(result))
			ck_assert_str_eq(said, json_string_value(result));
	}
}

static void check_gotos(const struct worker *worker)
{
	const char *stored = stack_sql(
		&stack,
		test_text("SELECT '<' || CAST(args ->> 'north' AS INTEGER) || 'x' || count(*) "
			  "|| '>' FROM activity WHERE command = 'goto' AND vehicle = '%s' "
			  "GROUP BY args ->> 'north'",
			  worker->vehicle));

	for (size_t i = 0; i < json_array_size(worker->gotos); i++) {
		int north = (int)json_integer_value(json_array_get(worker->gotos, i));

		ck_assert_msg(strstr(stored, test_text("<%dx1>", north)),
			      "goto %d of %s is not logged once", north, worker->vehicle);
	}
}

static void check_tokens(const struct worker *worker)
{
	const char *name;
	json_t *token;

	json_object_foreach(worker->tokens, name, token) {
		const struct api account = { stack.admin.url, json_string_value(token) };

		ck_assert_str_eq(json_get_text(API_GET(&account, "/me"), "operator"), name);
		ck_assert_str_eq(
			stack_sql(&stack, test_text("SELECT count(*) FROM activity WHERE command = "
						    "'operator_add' AND args ->> 'name' = '%s'",
						    name)),
			"1");
	}
}

static void check_all(int64_t kills)
{
	size_t jobs = 0, gotos = 0, tokens = json_object_size(workers[VEHICLES].tokens);

	for (size_t i = 0; i < VEHICLES; i++)
		check_not_stuck(workers[i].vehicle);
	for (size_t i = 0; i < VEHICLES; i++) {
		check_jobs(&workers[i]);
		check_gotos(&workers[i]);
		jobs += json_object_size(workers[i].jobs);
		gotos += json_array_size(workers[i].gotos);
	}
	check_tokens(&workers[VEHICLES]);

	/* Each key has a route of its own, and is used again only after a start that failed. */
	ck_assert_str_eq(stack_sql(&stack,
				   "SELECT a.args FROM job j JOIN activity a ON a.job_id = j.id "
				   "WHERE command = 'job_start' AND ok AND result != 'failed' "
				   "GROUP BY j.vehicle, a.args HAVING count(*) > 1"),
			 "");
	ck_assert(jobs && gotos && tokens);
	printf("%d kills: %zu jobs, %zu commands and %zu tokens acknowledged and found once\n",
	       (int)kills, jobs, gotos, tokens);
	fflush(stdout);
}

START_TEST(nothing_acknowledged_is_lost_or_doubled)
{
	struct scripted_link *links[SCRIPTED];
	const char *wanted = getenv("MUSTER_KILLS");
	int64_t kills = 15;

	ck_assert(!wanted || text_to_integer(wanted, &kills));
	stack = stack_start(NULL);

	struct process *sim = process_start(stack.dir, ARGS("mspsim", "--udp", "127.0.0.1:0"));
	struct process *const daemons[] = {
		stack.jobd,
		stack.fleetd,
		stack.brokerd,
		process_start(stack.dir, ARGS("muster-patrol")),
		process_start(stack.dir, ARGS("mspd", "--name", "wing1", "--udp", sim->address,
					      "--bind", "127.0.0.1:0")),
	};

	for (int i = 0; i < SCRIPTED; i++) {
		TEXT_SET(workers[i].vehicle, "quad%d", i);
		links[i] = scripted_link_start(stack.dir, workers[i].vehicle);
	}
	TEXT_SET(workers[SCRIPTED].vehicle, "wing1");
	start_workers();
	kill_in_turn(daemons, ARRAY_LEN(daemons), kills);
	stopping = true;
	for (size_t i = 0; i < ARRAY_LEN(workers); i++) {
		pthread_join(workers[i].thread, NULL);
		fleet_client_free(workers[i].client);
	}
	check_all(kills);
	for (int i = 0; i < SCRIPTED; i++)
		scripted_link_stop(links[i]);
	process_stop_all();
}
END_TEST

TEST_MAIN(900, ONCE(nothing_acknowledged_is_lost_or_doubled))

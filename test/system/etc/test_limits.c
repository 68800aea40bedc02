/* The sizes, counts and depths of muster-limits(7), each passed under a memory cap. */
#include "test/support/aircraft.h"

#include <stdio.h>
#include <stdlib.h>

enum { CAP_MIB = 256, KIB = 1 << 10, MIB = 1 << 20 };

/* `middle` so many times between `head` and `tail`, with ' for " and # for a running number. */
struct filling {
	const char *head, *middle;
	size_t times;
	const char *tail;
};

static const char *fill(const struct filling *filling)
{
	char *text;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));

	fputs(filling->head, out);
	for (size_t i = 1; i <= filling->times; i++)
		for (const char *at = filling->middle; *at; at++)
			*at == '#' ? fprintf(out, "%zu", i) : fputc(*at, out);
	fputs(filling->tail, out);
	fclose(out);

	const char *kept = test_requote(text);

	free(text);
	return kept;
}

/* Each is run by a shell, with the file as $0. */
#define SUPERVISOR "muster check $0"
#define MISSION "fleetctl mission convert $0 -"
#define ROVE_MANIFEST "rovecommd --check --name rover --manifest $0"
#define DE_CONFIG "brokerd --check --de-config $0"
#define FENCE "fleetctl fence set $0"
#define PLUGIN "fleetctl plugins install $0"

#define ITEM "<missionitem action='WAYPOINT' lat='47' lon='8' alt='30'"
#define BOARDS "{'RovecommManifest':{"

static const struct {
	const char *command, *refusal;
} endless_files[] = {
	{ SUPERVISOR, "262144" }, { MISSION, "8388608" }, { ROVE_MANIFEST, "1048576" },
	{ DE_CONFIG, "1048576" }, { FENCE, "262144" },	  { PLUGIN, "65536" },
};

static const struct {
	const char *command;
	struct filling content;
	const char *refusal;
} files[] = {
	{ SUPERVISOR, { "true ", "a", 4096, "" }, ":1: the line is over the limit of 4096" },
	{ SUPERVISOR, { "", "p#: true\n", 501, "" }, ":501: over the limit of 500" },
	{ MISSION, { "<mission>", ITEM "/>", 10001, "</mission>" }, "10000" },
	{ MISSION, { "<mission>", ITEM " flag='165'/>", 201, "</mission>" }, "200" },
	{ MISSION, { "QGC WPL 110\n", "# 0 3 16 0 0 0 0 47 8 30 1\n", 20000, "" }, "10000" },
	{ MISSION, { "<mission>", "<a>", 300000, "" }, "nest" },
	{ MISSION, { "{'missions':", "[", MIB - 16, "" }, "depth" },
	{ MISSION, { "<!DOCTYPE a [", "<!ENTITY a# 'x'>", 9, "]><mission/>" }, "DOCTYPE" },
	{ ROVE_MANIFEST, { BOARDS, "'B#':{'Ip':'127.0.0.2'},", 257, "'Z':{}}}" }, "256" },
	{ ROVE_MANIFEST,
	  { BOARDS "'B':{'Ip':'127.0.0.2','Commands':{",
	    "'C#':{'dataId':1#,'dataType':'CHAR','dataCount':1},", 4097, "'Z':{}}}}}" },
	  "4096" },
	{ ROVE_MANIFEST, { BOARDS "'B':", "[", MIB - 32, "" }, "depth" },
	{ DE_CONFIG, { "{'location':", "[", MIB - 32, "" }, "depth" },
	{ DE_CONFIG, { "{'module_id':'", "a", 128, "'}" }, "127" },
	{ DE_CONFIG, { "{", "'k#':1,", 80000, "'auth_port':65536}" }, "65535" },
};

static void expect_refusal(const char *dir, const char *script, const char *path,
			   const char *refusal)
{
	struct outcome outcome = process_run(dir, ARGS("sh", "-c", script, path));

	ck_assert_msg(outcome.status == 1 || outcome.status == 2, "status %d", outcome.status);
	ck_assert_msg(strlen(outcome.output) < 16 * (size_t)KIB, "it says too much: %.500s",
		      outcome.output);
	ASSERT_CONTAINS(outcome.output, refusal);
}

START_TEST(a_file_without_an_end_is_refused)
{
	process_cap_memory(NULL, CAP_MIB);
	expect_refusal(test_folder(), test_text("yes | %s", endless_files[_i].command),
		       "/dev/stdin", endless_files[_i].refusal);
}
END_TEST

START_TEST(a_file_past_a_limit_is_refused)
{
	const char *dir = test_folder();

	process_cap_memory(NULL, CAP_MIB);
	expect_refusal(dir, files[_i].command, test_file(dir, "file", fill(&files[_i].content)),
		       files[_i].refusal);
}
END_TEST

#define CRAFT "/drones/craft"
#define TRIANGLE "[[47,8],[47.001,8],[47,8.001]]"

static const struct {
	const char *method, *path;
	struct filling body;
	int status;
	const char *refusal;
} requests[] = {
	{ "POST", CRAFT "/goto", { "", " ", 2 * MIB + 1, "" }, 413, "2097152" },
	{ "POST", CRAFT "/goto", { "", "[", MIB, "" }, 422, "depth" },
	{ "POST", CRAFT "/patrol", { "{'route':[", "{},", 349000, "{}]}" }, 422, "100" },
	{ "POST", CRAFT "/patrol", { "{'route':[", "[9,#],", 10000, "[0,0]]}" }, 422, "10000" },
	{ "POST",
	  CRAFT "/patrol",
	  { "{'loops':50,'route':[", "[9,#],", 200, "[0,0]]}" },
	  422,
	  "10000" },
	{ "POST", CRAFT "/goto", { "{'east':0,'north':5000", "1", 1, "}" }, 422, "50000" },
	{ "PUT", CRAFT "/mission", { "<mission>", ITEM "/>", 121, "</mission>" }, 422, "120" },
	{ "POST",
	  CRAFT "/job",
	  { "{'plugin':'patrol','args':{'a':[", "1e8,", 300000, "0]}}" },
	  422,
	  "3145728" },
	{ "POST",
	  CRAFT "/job",
	  { "{'plugin':'patrol','args':{'a':", "[", 31, NULL },
	  422,
	  "32 deep" },
	{ "POST",
	  CRAFT "/job",
	  { "{'plugin':'patrol','args':{'a':", "[", 29, NULL },
	  422,
	  "unknown" },
	{ "POST",
	  CRAFT "/job",
	  { "{'plugin':'patrol','args':{'a':", "[", 2045, NULL },
	  422,
	  "32 deep" },
	{ "PUT", "/geofence", { "{'inclusion':[", "[47,8.00#],", 64, "[47.001,8]]}" }, 422, "64" },
	{ "PUT",
	  "/geofence",
	  { "{'inclusion':[[47,8],[47,8.001],[47.0", "2", 1, ",8]]}" },
	  422,
	  "2000 m" },
	{ "PUT",
	  "/geofence",
	  { "{'inclusion':" TRIANGLE ",'exclusions':[", TRIANGLE ",", 32, TRIANGLE "]}" },
	  422,
	  "32" },
	{ "POST", "/fleet/hold", { "{'drones':[", "'v#',", 10000, "'v0']}" }, 422, "10000" },
	{ "POST", "/operators", { "{'role':'pilot','name':'", "a", 33, "'}" }, 422, "32" },
	{ "POST", "/plugins", { "{'id':'mine','description':'", "a", 1001, "'}" }, 422, "1000" },
	{ "PUT",
	  "/plugins/patrol/routes/long",
	  { "{'points':[", "[9,#],", 10000, "[0,0]]}" },
	  422,
	  "10000" },
	{ "GET", CRAFT "/flights?limit=1001", { "", "", 0, "" }, 422, "1000" },
};

/* A filling without a tail is closed by as many brackets as it opened. */
static const char *body_of(struct filling body)
{
	body.tail = body.tail ?: fill(&(struct filling){ "", "]", body.times, "}}" });
	return fill(&body);
}

START_TEST(a_request_past_a_limit_is_refused_and_the_stack_goes_on)
{
	process_cap_memory(NULL, CAP_MIB);

	struct aircraft aircraft =
		aircraft_start((struct aircraft_kind){ .airframe = "copter" }, NULL, NULL);
	const struct api *api = &aircraft.stack.admin;
	const char *long_path = fill(&(struct filling){ "/drones?a=", "a", (size_t)16 * KIB, "" });

	for (size_t i = 0; i < ARRAY_LEN(requests); i++) {
		struct api_reply reply = api_call(api, requests[i].method, requests[i].path,
						  body_of(requests[i].body));

		ck_assert_msg(reply.status == requests[i].status &&
				      strstr(reply.text, requests[i].refusal),
			      "row %zu gave %d: %.300s", i, reply.status, reply.text);
	}
	API_EXPECT(api, 400, "GET", long_path, NULL);
	API_GET(api, "/log");
	API_GET(api, "/jobs");
	aircraft_start_job(&aircraft, "patrol", "{\"route\":[[50,0]]}");
	process_stop_all();
}
END_TEST

TEST_MAIN(120, EACH(a_file_without_an_end_is_refused, endless_files),
	  EACH(a_file_past_a_limit_is_refused, files),
	  ONCE(a_request_past_a_limit_is_refused_and_the_stack_goes_on))

/* Every feature through each interface that users call, small and at ten times the usual size. In
 * one more round, holds follow each other for a vehicle that no row uses, to show which calls keep
 * a safety command waiting. FEATURE=NAME in the environment keeps one feature. */
#include "libcommon/daemon/log.h"
#include "test/bench/fleetd/load.h"
#include "test/bench/interfaces/rows.h"
#include "test/support/quantile.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 3, MAX_LINES = 512, SPREAD_HOLDS_US = 500 };

static struct line {
	const char *feature, *label, *code;
	double ms[SCALES][ROUNDS], hold_ms;
} lines[MAX_LINES];

static struct {
	const char *feature;
	enum scale scale;
	int round;
	size_t line;
} now;

static struct {
	pthread_t thread;
	atomic_bool wanted;
	atomic_long count, worst_ns;
} holds;

static void *keep_holding(void *request)
{
	int fd = api_connect(&world.admin);

	for (; holds.wanted; usleep(SPREAD_HOLDS_US)) {
		int64_t began_ns = clock_now_ns();

		load_send(fd, request);
		load_await_reply(fd);

		int64_t took_ns =
			scripted_link_heard_ns(world_bystander(), COMMAND_HOLD) - began_ns;

		if (took_ns > holds.worst_ns)
			holds.worst_ns = took_ns;
		holds.count++;
	}
	close(fd);
	return NULL;
}

/* Waits for the hold that is under way. */
static double take_worst_hold_ms(void)
{
	for (long count = holds.count; holds.wanted && holds.count == count;)
		usleep(100);
	return (double)atomic_exchange(&holds.worst_ns, 0) / 1e6;
}

void table_begin_row(void)
{
	take_worst_hold_ms();
}

void table_add(const char *label, const char *code, double ms)
{
	struct line *line = &lines[now.line++];

	ck_assert_uint_lt(now.line, MAX_LINES);
	line->feature = now.feature;
	line->label = label;
	line->code = code;
	for (int later = now.round; later < ROUNDS; later++)
		line->ms[now.scale][later] = ms;
	if (now.round == ROUNDS)
		line->hold_ms = take_worst_hold_ms();
}

static bool is_chosen(const char *feature)
{
	return strcmp(getenv("FEATURE") ?: feature, feature) == 0;
}

static void fill(const struct row *row)
{
	for (int i = 0; row->fill && i < (world_size(row->fill) ?: 1); i++) {
		world_set("i", test_text("%d", i));
		world_set("vi", test_text("v%d", world_size("vehicles") - 1 - i));
		calls_make(row);
	}
}

static void run_row(const struct row *row)
{
	if (row->fill)
		return;
	if (strcmp(row->call, "sdk") == 0) {
		sdk_measure();
		return;
	}
	table_begin_row();

	double ms = calls_make(row);

	if (!row->untimed)
		table_add(row->until ? test_text("%s until %s", row->call, row->expect) : row->call,
			  row->call, ms);
}

static void run_feature(const struct feature *feature)
{
	size_t first = now.line;

	now.feature = feature->name;
	for (now.round = 0; now.round < (feature->slow ? 1 : ROUNDS + (now.scale == LARGE));
	     now.round++) {
		holds.wanted = now.round == ROUNDS;
		if (holds.wanted)
			pthread_create(
				&holds.thread, NULL, keep_holding,
				(void *)load_request(&world.admin, "POST", "/drones/v0/hold", ""));
		world_set("round", test_text("%d", now.round));
		now.line = first;
		for (const struct row *row = feature->rows; row->call; row++)
			run_row(row);
	}
	if (atomic_exchange(&holds.wanted, false))
		pthread_join(holds.thread, NULL);
}

static void print_table(void)
{
	world_print_sizes();
	printf("\n%-76s %8s %8s %8s\n", "The median of three calls, in ms", "small", "large",
	       "a hold");
	for (struct line *line = lines; line->label; line++) {
		if (line == lines || line->feature != line[-1].feature)
			printf("%s\n", line->feature);
		printf("  %-74.74s %8.2f %8.2f %8s\n", line->label,
		       quantile(line->ms[SMALL], ROUNDS, 0.5),
		       quantile(line->ms[LARGE], ROUNDS, 0.5),
		       line->hold_ms > 0 ? test_text("%.1f", line->hold_ms) : "-");
	}
}

static size_t print_gaps(void)
{
	json_t *codes = json_pack("[s]", "muster_plugin_main, which serves the SDK's rows");

	for (const struct line *line = lines; line->label; line++)
		json_array_append_new(codes, json_string(line->code));

	size_t gaps = getenv("FEATURE") ? 0 : gaps_print(codes);

	json_decref(codes);
	return gaps;
}

START_TEST(every_feature_through_each_interface)
{
	size_t gaps = 0;

	setlinebuf(stdout);
	log_set_level(LOG_LEVEL_ERROR);
	for (now.scale = SMALL; now.scale < SCALES; now.scale++) {
		world_start(now.scale, is_chosen("history"));
		sdk_start();
		now.line = 0;
		for (const struct feature *feature = features; feature->name; feature++) {
			for (const struct row *row = feature->rows; row->call; row++)
				fill(row);
			if (is_chosen(feature->name))
				run_feature(feature);
		}
		if (now.scale == SMALL)
			gaps = print_gaps();
		sdk_stop();
		world_stop();
	}
	print_table();
	ck_assert_msg(!gaps, "%zu things that users call have no row", gaps);
}
END_TEST

TEST_MAIN(600, ONCE(every_feature_through_each_interface))

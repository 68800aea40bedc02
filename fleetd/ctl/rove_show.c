/* The parts of the verb rove that only look. */
#include "fleetd/ctl/poll_timer.h"
#include "fleetd/ctl/rove.h"
#include "fleetd/ctl/screen.h"
#include "fleetd/ctl/words.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { POLL_MS = 100, PING_GAP_MS = 200, PINGS = 3, SHOWN_VALUES = 16 };

static void add_age(struct text_table *table, const json_t *holder)
{
	double age = json_get_number(holder, "age_ms") / 1000;

	if (isnan(age))
		text_table_add(table, STYLE_DIM, "-");
	else
		text_table_add(table, words_age_style(age), "%s", words_age(age).text);
}

static void add_note(struct text_table *table, const json_t *entry)
{
	const json_t *mismatch = json_object_get(entry, "mismatch");

	if (json_is_object(mismatch))
		text_table_add(table, STYLE_RED, "%lld came as %lld %s",
			       (long long)json_get_integer(mismatch, "packets"),
			       (long long)json_get_integer(mismatch, "count"),
			       json_get_text(mismatch, "type"));
	else if (json_get_integer(entry, "misaddressed"))
		text_table_add(table, STYLE_RED, "%lld came from another address",
			       (long long)json_get_integer(entry, "misaddressed"));
	else if (*json_get_text(entry, "danger"))
		text_table_add(table, STYLE_AMBER, "%s: %s",
			       json_get_bool(entry, "locked") ? "locked" : "unlocked",
			       json_get_text(entry, "danger"));
	else
		text_table_add(table, STYLE_DIM, "%.70s", json_get_text(entry, "comments"));
}

static void print_board(const json_t *board)
{
	struct text_table *table =
		text_table_new("lrlrlrll", "PACKET\tID\tKIND\tCOUNT\tTYPE\tRECEIVED\tHEARD\tNOTE");
	double age = json_get_number(board, "age_ms") / 1000;
	const json_t *entry;
	size_t i;

	screen_print(STYLE_BOLD, "%s at %s, ", json_get_text(board, "name"),
		     json_get_text(board, "address"));
	screen_line(isnan(age) ? STYLE_DIM : words_age_style(age), "%s",
		    isnan(age) ? "never heard" : words_age(age).text);
	json_array_foreach(json_object_get(board, "packets"), i, entry) {
		text_table_add(table, STYLE_PLAIN, "%s", json_get_text(entry, "name"));
		text_table_add(table, STYLE_PLAIN, "%.0f", json_get_number(entry, "id"));
		text_table_add(table, STYLE_PLAIN, "%s", json_get_text(entry, "section"));
		text_table_add(table, STYLE_PLAIN, "%.0f", json_get_number(entry, "count"));
		text_table_add(table, STYLE_PLAIN, "%s", json_get_text(entry, "type"));
		text_table_add(table, STYLE_PLAIN, "%.0f", json_get_number(entry, "received"));
		add_age(table, entry);
		add_note(table, entry);
	}
	text_table_print(table);
}

static void print_board_with_enums(const json_t *board)
{
	const char *name, *label;
	json_t *labels, *value;

	print_board(board);
	json_object_foreach(json_object_get(board, "enums"), name, labels) {
		screen_print(STYLE_BOLD, "%s:", name);
		json_object_foreach(labels, label, value)
			screen_print(STYLE_PLAIN, " %s=%g", label, json_number_value(value));
		putchar('\n');
	}
}

static void print_all(const json_t *rove)
{
	const char *name;
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(rove, "boards"), i, item) {
		print_board(item);
		putchar('\n');
	}
	json_array_foreach(json_object_get(rove, "skipped"), i, item)
		screen_line(STYLE_AMBER, "%s", json_string_value(item));
	screen_print(STYLE_BOLD, "Packets:");
	json_object_foreach(json_object_get(rove, "counts"), name, item)
		screen_print(STYLE_PLAIN, " %s=%.0f", name, json_number_value(item));
	putchar('\n');
}

int rove_list(const struct rove_job *job)
{
	json_t *rove = ctl_get(job->ctl, "/drones/%s/rove", job->rover);
	const char *wanted = job->operands[0];
	json_t *board;
	size_t i;

	if (!wanted) {
		ctl_show(job->ctl, rove, print_all);
		return EXIT_SUCCESS;
	}
	json_array_foreach(json_object_get(rove, "boards"), i, board) {
		if (strcasecmp(json_get_text(board, "name"), wanted) == 0) {
			ctl_show(job->ctl, json_incref(board), print_board_with_enums);
			json_decref(rove);
			return EXIT_SUCCESS;
		}
	}
	ctl_fail(EXIT_FAILURE, "the manifest has no board '%s'", wanted);
}

/* Text ends at its NUL. */
static void print_text(const json_t *values)
{
	char *text = xcalloc(json_array_size(values) + 1, 1);

	for (size_t i = 0; i < json_array_size(values); i++)
		text[i] = (char)json_integer_value(json_array_get(values, i));
	screen_print(STYLE_PLAIN, " \"%s\"", text);
	free(text);
}

static void print_numbers(const json_t *values)
{
	size_t count = json_array_size(values);

	for (size_t i = 0; i < count && i < SHOWN_VALUES; i++) {
		const json_t *value = json_array_get(values, i);

		screen_print(STYLE_PLAIN, " %.12g",
			     json_is_number(value) ? json_number_value(value) : NAN);
	}
	if (count > SHOWN_VALUES)
		screen_print(STYLE_DIM, " (and %zu more)", count - SHOWN_VALUES);
}

static void print_packet(const json_t *packet)
{
	int64_t at_ms = clock_wall_ms() - json_get_integer(packet, "age_ms");
	const char *way = json_object_get(packet, "to") ? "to" : "from";
	const char *suspect = json_get_text(packet, "suspect");
	char time[CLOCK_TEXT_SIZE];

	clock_format(at_ms, time);
	screen_print(STYLE_DIM, "%.8s.%03d %-4s %-15s %s ", strchr(time, 'T') + 1,
		     (int)(at_ms % 1000), way, json_get_text(packet, way),
		     json_get_bool(packet, "tcp") ? "tcp" : "udp");
	if (json_object_get(packet, "name"))
		screen_print(STYLE_BOLD, "%s", json_get_text(packet, "name"));
	else
		screen_print(STYLE_AMBER, "id %.0f %s", json_get_number(packet, "id"),
			     json_get_text(packet, "type"));
	if (json_has_text(packet, "type", "CHAR"))
		print_text(json_object_get(packet, "values"));
	else
		print_numbers(json_object_get(packet, "values"));
	if (*suspect)
		screen_print(STYLE_RED, " (wrong %s)", suspect);
	putchar('\n');
}

/* Every member is ASCII, and a double needs all its digits. */
static void print_exactly(const json_t *packet)
{
	json_dumpf(packet, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
	putchar('\n');
}

int rove_follow(const struct rove_job *job)
{
	char *filter = http_escape(job->operands[0] ?: "");
	int64_t after = -1, left = job->count ?: INT64_MAX;
	struct poll_timer timer = poll_timer_growing(POLL_MS);

	do {
		json_t *answer = ctl_get(job->ctl, "/drones/%s/rove/packets?after=%lld&packet=%s",
					 job->rover, (long long)after, filter);
		const json_t *packet;
		size_t i;

		if (json_get_integer(answer, "missed"))
			ctl_note("%lld packets went by unseen",
				 (long long)json_get_integer(answer, "missed"));
		json_array_foreach(json_object_get(answer, "packets"), i, packet)
			if (left-- > 0)
				(job->ctl->json ? print_exactly : print_packet)(packet);
		after = json_get_integer(answer, "next");
		json_decref(answer);
	} while (left > 0 && poll_timer_sleep(&timer, INFINITY) && !ferror(stdout));
	free(filter);
	return EXIT_SUCCESS;
}

static void print_ping(const json_t *ping)
{
	double age = json_get_number(ping, "age_ms") / 1000;

	screen_print(STYLE_PLAIN, "%s at %s: ", json_get_text(ping, "board"),
		     json_get_text(ping, "address"));
	if (json_get_bool(ping, "answered"))
		screen_line(STYLE_GREEN, "%.2f ms", json_get_number(ping, "round_trip_ms"));
	else if (isnan(age))
		screen_line(STYLE_RED, "no reply, and never heard");
	else
		screen_line(STYLE_AMBER,
			    "no reply, which only microcontrollers give; last heard %.1f s ago",
			    age);
}

int rove_ping(const struct rove_job *job)
{
	bool answered = false;
	struct poll_timer timer = poll_timer_fixed(PING_GAP_MS);
	int64_t left = job->count ?: PINGS;

	do {
		json_t *ping =
			rove_call(job, HTTP_POST, "ping",
				  json_pack("{so}", "board", json_foreign_text(job->operands[0])));

		answered |= json_get_bool(ping, "answered");
		ctl_show(job->ctl, ping, print_ping);
	} while (--left && poll_timer_sleep(&timer, INFINITY) && !ferror(stdout));
	return answered ? EXIT_SUCCESS : EXIT_FAILURE;
}

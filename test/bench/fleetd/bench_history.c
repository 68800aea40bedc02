/* How long a page of history takes as fleet.db grows, seen by one client that keeps its connection
 * and only counts the bytes. */
#include "test/support/filled_history.h"
#include "test/support/stack.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

enum { CALLS = 300 };

static const char *const paths[] = {
	"/log?limit=100",
	"/log?limit=100&drone=v7",
	"/log?limit=100&before=1000",
	"/log?limit=100&to=2026-01-01T00:30:00Z",
	"/jobs?limit=50",
	"/jobs?limit=50&drone=v7",
	"/jobs?result=failsafe",
};

static size_t discard(char *bytes UNUSED, size_t size, size_t count, void *context UNUSED)
{
	return size * count;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void measure(const struct stack *stack, int entries, const char *path)
{
	CURL *curl = must(curl_easy_init());
	double took_ms[CALLS], cpu_s = process_cpu_s(stack->fleetd);

	ck_assert_uint_gt(json_array_size(API_GET(&stack->admin, path)), 0);
	curl_easy_setopt(curl, CURLOPT_URL, test_text("%s/api/v1%s", stack->admin.url, path));
	curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
	curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, stack->admin.token);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
	for (int i = 0; i < CALLS; i++) {
		int64_t start_ns = clock_now_ns();
		CURLcode code = curl_easy_perform(curl);

		took_ms[i] = (double)(clock_now_ns() - start_ns) / 1e6;
		ck_assert_int_eq(code, CURLE_OK);
	}
	cpu_s = process_cpu_s(stack->fleetd) - cpu_s;
	qsort(took_ms, CALLS, sizeof(*took_ms), by_value);
	printf("%9d  %-42s %7.3f %7.3f %7.3f\n", entries, path, took_ms[CALLS / 2],
	       took_ms[CALLS * 99 / 100], cpu_s * 1000 / (CALLS + 1));
	curl_easy_cleanup(curl);
}

START_TEST(pages_of_history)
{
	static const int sizes[] = { 100000, 1000000 };
	struct stack stack = { .dir = test_folder() };

	stack_start_fleetd(&stack, NULL);
	printf("%9s  %-42s %7s %7s %7s\n", "entries", "GET", "p50 ms", "p99 ms", "CPU ms");
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
		process_stop(stack.fleetd);
		stack_sql(&stack, filled_history_sql(i ? sizes[i - 1] + 1 : 1, sizes[i]));
		stack_start_fleetd(&stack, NULL);
		printf("%9d  %-42s %23.0f\n", sizes[i], "(start, which checks the file)",
		       process_cpu_s(stack.fleetd) * 1000);
		for (size_t j = 0; j < ARRAY_LEN(paths); j++)
			measure(&stack, sizes[i], paths[j]);
	}
	fflush(stdout);
	process_stop_all();
}
END_TEST

TEST_MAIN(300, ONCE(pages_of_history))

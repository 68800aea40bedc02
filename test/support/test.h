/* What every test program shares. Check runs each test in a process of its own. */
#pragma once

#include "libcommon/base/base.h"
#include "libcommon/base/clock.h"
#include "libcommon/mission/mission.h"

#include <check.h>
#include <string.h>
#include <unistd.h>

/* The main() of a test program. List each test as ONCE(test), or as EACH(test, rows) to run it
 * with _i at every index of an array. CK_RUN_CASE=NAME in the environment runs one. */
#define TEST_MAIN(timeout_s, ...)                                                      \
	int main(void)                                                                 \
	{                                                                              \
		const struct test_entry entries[] = { __VA_ARGS__ };                   \
		return test_run_all(__FILE__, timeout_s, entries, ARRAY_LEN(entries)); \
	}
#define ONCE(test) ((struct test_entry){ test, 1 })
#define EACH(test, rows) ((struct test_entry){ test, ARRAY_LEN(rows) })

struct test_entry {
	const TTest *test;
	size_t runs;
};

int test_run_all(const char *name, double timeout_s, const struct test_entry *entries,
		 size_t count);

/* Ends the test, and says aloud what is missing. */
_Noreturn void test_skip(const char *format, ...) PRINTF_LIKE(1, 2);

/* A path that the environment names, such as a real peer's; skips the test if it is unset. */
const char *test_need_env(const char *variable);

/* A path under the folder of public files (MUSTER_SHARED, or ../shared); skips if it is absent. */
const char *test_need_shared(const char *relative);

/* Formatted text that lives until the test ends. */
const char *test_text(const char *format, ...) PRINTF_LIKE(1, 2);

/* Such a text with each `from` replaced. */
const char *test_swap(const char *text, char from, char to);

/* For JSON that is written with ' for ". */
#define test_requote(text) test_swap(text, '\'', '"')

/* The whole path of something in the build that MUSTER_BUILD names, which must be there. */
const char *test_built(const char *relative);

/* That many waypoints without a place, which live as long as such a text. */
struct mission test_route(size_t count);

/* Ends the life of all these texts, for a program that makes them without end. */
void test_forget_texts(void);

/* A new private folder that lives until the test ends. */
const char *test_folder(void);

/* Writes a file and returns its path. */
const char *test_file(const char *folder, const char *name, const char *content);

/* Fails the test unless the condition comes true. The limit only bounds a failure, so be generous:
 * a busy machine must still pass. */
#define WAIT_UNTIL(condition, limit_s) WAIT_UNTIL_DOING(condition, limit_s, usleep(10000))
#define WAIT_UNTIL_DOING(condition, limit_s, step)                                        \
	for (int64_t give_up_ms = clock_now_ms() + (int64_t)(limit_s)*1000; !(condition); \
	     (void)(step))                                                                \
	ck_assert_msg(clock_now_ms() < give_up_ms, "timed out waiting for %s", #condition)

/* The same, running an event loop meanwhile. */
struct event_base;
void test_run_loop_once(struct event_base *base);
#define LOOP_UNTIL(base, condition, limit_s) \
	WAIT_UNTIL_DOING(condition, limit_s, test_run_loop_once(base))

#define ASSERT_CONTAINS(text, part) test_assert_contains(text, part, __FILE__, __LINE__)
void test_assert_contains(const char *text, const char *part, const char *file, int line);

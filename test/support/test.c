#include "test/support/test.h"

#include "libcommon/base/file.h"

#include <event2/event.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static char **kept_texts;
static size_t kept_count;

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *walk UNUSED)
{
	return remove(path);
}

/* Check calls this only after a test that passed, so a failed one leaves its logs to be read. */
static void remove_folders(void)
{
	const char *root = test_text("%s/t%d", getenv("TMPDIR") ?: "/tmp", getpid());

	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int test_run_all(const char *name, double timeout_s, const struct test_entry *entries, size_t count)
{
	Suite *suite = suite_create(name);

	signal(SIGPIPE, SIG_IGN);
	/* Simulated flights must not keep this machine awake. */
	setenv("DBUS_SYSTEM_BUS_ADDRESS", "unix:path=/dev/null", 1);
	check_set_max_msg_size(64 * 1024);
	for (size_t i = 0; i < count; i++) {
		TCase *one = tcase_create(entries[i].test->name);

		tcase_set_timeout(one, timeout_s);
		tcase_add_checked_fixture(one, NULL, remove_folders);
		tcase_add_loop_test(one, entries[i].test, 0, (int)entries[i].runs);
		suite_add_tcase(suite, one);
	}

	SRunner *runner = srunner_create(suite);

	srunner_run_all(runner, CK_ENV);

	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

void test_skip(const char *format, ...)
{
	char reason[512];
	va_list args;

	va_start(args, format);
	text_vformat(reason, sizeof(reason), format, args);
	va_end(args);
	printf("SKIP   %s: %s\n", tcase_name(), reason);
	fflush(stdout);
	_exit(EXIT_SUCCESS);
}

const char *test_need_env(const char *variable)
{
	const char *value = getenv(variable);

	if (!value || !*value)
		test_skip("%s is not set", variable);
	return value;
}

const char *test_need_shared(const char *relative)
{
	const char *path = test_text("%s/%s", getenv("MUSTER_SHARED") ?: "../shared", relative);

	if (access(path, R_OK) != 0)
		test_skip("%s is absent", path);
	return path;
}

static void *keep(void *memory)
{
	if ((kept_count & (kept_count - 1)) == 0)
		kept_texts = xreallocarray(kept_texts, 2 * kept_count, sizeof(*kept_texts));
	kept_texts[kept_count++] = must(memory);
	return memory;
}

struct mission test_route(size_t count)
{
	struct mission route = { keep(xcalloc(count, sizeof(*route.items))), count };

	for (size_t i = 0; i < count; i++) {
		route.items[i] = mission_item_of(MISSION_WAYPOINT);
		route.items[i].hold = NAN;
	}
	return route;
}

const char *test_text(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return keep(length < 0 ? NULL : text);
}

const char *test_swap(const char *text, char from, char to)
{
	char *copy = (char *)test_text("%s", text);

	for (char *at = copy; (at = strchr(at, from));)
		*at = to;
	return copy;
}

const char *test_built(const char *relative)
{
	char path[PATH_MAX];

	ck_assert_msg(
		realpath(test_text("%s/%s", getenv("MUSTER_BUILD") ?: "build", relative), path),
		"%s is not built", relative);
	return test_text("%s", path);
}

void test_forget_texts(void)
{
	while (kept_count)
		free(kept_texts[--kept_count]);
}

const char *test_folder(void)
{
	static int made;
	const char *path = test_text("%s/t%d/%d", getenv("TMPDIR") ?: "/tmp", getpid(), made++);
	struct error error;

	ck_assert_msg(file_make_folders(path, &error), "%s", error.text);
	return path;
}

const char *test_file(const char *folder, const char *name, const char *content)
{
	const char *path = test_text("%s/%s", folder, name);
	struct error error;

	ck_assert_msg(file_replace(path, content, strlen(content), &error), "%s", error.text);
	return path;
}

static void do_nothing(evutil_socket_t fd UNUSED, short what UNUSED, void *context UNUSED)
{
}

void test_run_loop_once(struct event_base *base)
{
	struct event *limit = must(evtimer_new(base, do_nothing, NULL));

	timer_after(limit, 10);
	event_base_loop(base, EVLOOP_ONCE);
	event_free(limit);
}

void test_assert_contains(const char *text, const char *part, const char *file, int line)
{
	ck_assert_msg(text && strstr(text, part), "%s:%d: expected \"%s\" in \"%s\"", file, line,
		      part, text ? text : "(null)");
}

/* How the supervisor reads its file and its own command line. */
#include "test/support/process.h"

#include <stdlib.h>
#include <sys/stat.h>

/* Checks a file in which `show` is a daemon whose settings are its arguments. */
static struct outcome check(const char *text)
{
	const char *dir = test_folder();

	chmod(test_file(dir, "show", "#!/bin/sh\nprintf '<%s>' ${V+\"V=$V\"} \"$@\"\n"), 0700);
	setenv("PATH", test_text("%s:%s", dir, getenv("PATH")), 1);
	return process_run(dir, ARGS("muster", "check", test_file(dir, "a.conf", text)));
}

static const struct reading {
	const char *text, *expected;
} readings[] = {
	{ "daemon show a b", "a.conf:1): <a><b><--check>\n" },
	{ "\xef\xbb\xbf# title\r\n\r\n \tdaemon  show\ta b  \r\n", "a.conf:3): <a><b><--check>\n" },
	{ "# title\rdaemon show a\r", "a.conf:2): <a><--check>\n" },
	{ "daemon\xc2\xa0show\xc2\xa0x", ": <x><--check>" },
	{ "daemon show a#b # it's a comment\n", ": <a#b><--check>" },
	{ "daemon show 'a  b' \"c ' \\\" #\" d\\ e '' x'y'\"z\"",
	  ": <a  b><c ' \" #><d e><><xyz><" },
	{ "daemon show $HOME $(id) `id` * ~ a;b '|'", ": <$HOME><$(id)><`id`><*><~><a;b><|><" },
	{ "daemon show a \\ \r\n  b \\ # why\r\n  c\r\n", "a.conf:1): <a><b><c><--check>" },
	{ "daemon show \\\r\n\r\n#  --old \\\r\n  --new\r\n", "a.conf:1): <--new><--check>" },
	{ "daemon show a \\\n\nfalse\n", "<a><--check>\nfalse (" },
	{ "false\n\xef\xbb\xbfshow\n", "show (" },
	{ "jobd --log-level Warning", "--log-level " },
	{ "daemon show a \\", ": <a><--check>" },
	{ "daemon V='1 2' show caf\xc3\xa9", ": <V=1 2><caf\xc3\xa9><--check>" },
	{ "daemon show --name wing1", "show.wing1 (" },
	{ "show\nshow\n", "show.2 (" },
	{ "mine: show", "mine (" },
	{ "false", "another program, whose flags are not checked" },
};

START_TEST(lines_are_split_and_never_evaluated)
{
	struct outcome run = check(readings[_i].text);

	ASSERT_CONTAINS(run.output, readings[_i].expected);
	ck_assert_int_eq(run.status, 0);
}
END_TEST

static const struct reading mistakes[] = {
	{ "# nothing\n", "a.conf: it lists no process" },
	{ "\nshow 'a\n", "a.conf:2: the quote ' is never closed" },
	{ "show a\\\nb", "a.conf:1: put a space before the \\" },
	{ "show >log", "a.conf:1: no shell reads this line, so '>log'" },
	{ "show &", "a.conf:1: no shell reads this line" },
	{ "show\n  --name a\n", "a.conf:2: '--name' is no program" },
	{ "nope1\nnope2\n", "a.conf:2: cannot find a program 'nope2'" },
	{ "x: show\nx: show\n", "a.conf:2: x is already on line 1" },
	{ "a[$(id)]: show", "a.conf:1: the label" },
	{ "x:\n", "a.conf:1: the line names no program" },
	{ "daemon false", "a.conf:1: false does not pass --check" },
	{ "brokerd\nfleetd --lisen :1\n", "a.conf:2: fleetd: unknown flag --lisen" },
	{ "#\n#\nfleetd --listen 127.0.0.1:70000\n",
	  "a.conf:3: fleetd: --listen '127.0.0.1:70000'" },
};

START_TEST(a_mistake_is_named_with_its_line)
{
	struct outcome run = check(mistakes[_i].text);

	ASSERT_CONTAINS(run.output, mistakes[_i].expected);
	ck_assert_int_eq(run.status, 2);
}
END_TEST

START_TEST(a_mistake_stops_the_start)
{
	const char *dir = test_folder();
	const char *mark = test_text("%s/started", dir);
	const char *file = test_file(dir, "a.conf", test_text("touch %s\nbrokerd --oops\n", mark));
	struct outcome run = process_run(dir, ARGS("muster", "up", file));

	ck_assert_int_eq(run.status, 2);
	ASSERT_CONTAINS(run.output, "a.conf:2: brokerd: unknown flag --oops");
	ck_assert_int_ne(access(mark, F_OK), 0);
}
END_TEST

START_TEST(a_server_outside_an_ordinary_users_path_is_found)
{
	const char *dir = test_folder();
	const char *script = "muster=$(command -v muster); PATH=/usr/bin:/bin $muster check $0";
	const char *file = test_file(dir, "a.conf", "nologin\n");

	process_expect(process_run(dir, ARGS("sh", "-c", script, file)), 0, "nologin (");
}
END_TEST

START_TEST(blanks_around_a_word_of_a_rovers_manifest_do_not_count)
{
	const char *file = test_file(
		test_folder(), "manifest.json",
		"{\"RovecommManifest\":{\"B\":{\"Ip\":\" 127.0.0.2 \",\"Commands\":{\"C\":"
		"{\"dataId\":\"10 \",\"dataType\":\"char \",\"dataCount\":1}}}}}");
	struct outcome run = check(test_text("rovecommd --name rover --manifest %s", file));

	ck_assert_msg(run.status == 0 && !strstr(run.output, "skipped"), "%s", run.output);
}
END_TEST

START_TEST(a_misspelt_member_of_a_bundled_manifest_is_named)
{
	const char *plugins = test_folder(), *mine = test_text("%s/mine", plugins);

	ck_assert_int_eq(mkdir(mine, 0700), 0);
	test_file(mine, "droneos-plugin.json", "{\"ID\": \"mine\", \"sites \": [\"north\"]}");

	const char *said = process_expect(check(test_text("fleetd --plugins %s", plugins)), 0,
					  "'sites ' is no known member");

	ck_assert_ptr_null(strstr(said, "'ID'"));
}
END_TEST

static const struct {
	const char *words[4];
	int status;
	const char *expected;
} commands[] = {
	{ { "muster", "--help" }, 0, "Usage: muster" },
	{ { "muster", "--version" }, 0, "muster 0." },
	{ { "muster" }, 2, "give a command" },
	{ { "muster", "start" }, 2, "unknown command 'start'" },
	{ { "muster", "up" }, 2, "up takes one FILE" },
	{ { "muster", "status", "--dri" }, 2, "unknown flag --dri" },
	{ { "muster", "status", "--dir" }, 2, "--dir needs a value" },
	{ { "muster", "check", "absent.conf" }, 2, "absent.conf: no such file" },
	{ { "muster", "check", "/dev/zero" }, 2, "not UTF-8 text" },
	{ { "muster", "down" }, 0, "Nothing is running" },
	{ { "muster", "check", "etc/demo.conf" }, 0, "mspd.wing1" },
	{ { "muster", "check", "etc/mavlink.conf" }, 0, "--vehicle 1=quad1" },
	{ { "muster", "check", "etc/aircraft.conf" }, 0, "--authority observe" },
};

START_TEST(its_own_command_line)
{
	struct outcome run = process_run(test_folder(), commands[_i].words);

	ASSERT_CONTAINS(run.output, commands[_i].expected);
	ck_assert_int_eq(run.status, commands[_i].status);
}
END_TEST

TEST_MAIN(60, EACH(lines_are_split_and_never_evaluated, readings),
	  EACH(a_mistake_is_named_with_its_line, mistakes), ONCE(a_mistake_stops_the_start),
	  ONCE(a_server_outside_an_ordinary_users_path_is_found),
	  ONCE(blanks_around_a_word_of_a_rovers_manifest_do_not_count),
	  ONCE(a_misspelt_member_of_a_bundled_manifest_is_named),
	  EACH(its_own_command_line, commands))

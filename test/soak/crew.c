#include "test/soak/crew.h"

#include "libcommon/base/file.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Mean times, in seconds. */
enum { BETWEEN_KILLS = 30, BETWEEN_CUTS = 180, CUT = 8, BETWEEN_SLOWDOWNS = 90, SLOWDOWN = 30 };

/* From the middle of the run to its end. SQLite's page caches may still be filling then, and a
 * pool of connections may meet a busier moment. */
enum { ALLOWED_KIB = 512, ALLOWED_DESCRIPTORS = 4 };

/* The demo's file, with each simulator reading its lines from a FIFO named after it. */
#define GIVE_SIMULATORS_INPUT                                                                    \
	"s|^\\([a-z]*sim\\.[a-z0-9]*\\): |\\1: daemon sh -c 'exec \"$@\" <>\"$MUSTER_DIR/$0\"' " \
	"\\1 |"

bool crew_chance(unsigned one_in)
{
	return randombytes_uniform(one_in) == 0;
}

static const char *write_config(const char *dir)
{
	const char *demo = test_built("share/muster/etc/demo.conf");
	const char *text = process_run(dir, ARGS("sed", GIVE_SIMULATORS_INPUT, demo)).output;

	for (const char *line = text; (line = strchr(line, '\n'));) {
		int length = (int)strcspn(++line, ": \n");

		if (strncmp(line + length, ": daemon sh", strlen(": daemon sh")) == 0)
			ck_assert(mkfifo(test_text("%s/%.*s", dir, length, line), 0600) == 0);
	}
	return test_file(dir, "soak.conf", text);
}

void crew_start(struct crew *crew, size_t half)
{
	const char *dir = crew->dir = test_folder();
	size_t daemons = 0;

	crew->supervisor = process_start(
		dir,
		ARGS("env", test_text("LD_PRELOAD=%s", test_built("test/preload/slow_disk.so")),
		     test_text("SLOW_DISK_WHILE=%s/slow", dir), "muster", "up", "--quiet",
		     write_config(dir)));
	ck_assert(crew_refresh(crew));
	for (struct member *member = crew->members; member < crew->members + crew->count;
	     member++) {
		member->simulator = access(test_text("%s/%s", dir, member->label), F_OK) == 0;
		member->spared = member->simulator || daemons++ % 2 == half;
	}
}

bool crew_refresh(struct crew *crew)
{
	struct error error;
	char *text =
		file_read_text(test_text("%s/muster.status", crew->dir), 1 << 16, NULL, &error);
	char *rest = text;
	bool all_run = true;

	ck_assert_msg(text, "the supervisor is gone: %s", error.text);
	strsep(&rest, "\n");
	for (crew->count = 0; *rest && crew->count < CREW_MAX; crew->count++) {
		struct member *member = &crew->members[crew->count];
		char *row = strsep(&rest, "\n");
		const char *words[5];

		for (size_t i = 0; i < ARRAY_LEN(words); i++)
			words[i] = strsep(&row, " ");
		TEXT_SET(member->label, "%s", words[0]);
		member->pid = strcmp(words[1], "running") ? 0 : (pid_t)strtol(words[2], NULL, 10);
		member->restarts = (int)strtol(words[4], NULL, 10);
		all_run &= member->pid != 0;
	}
	free(text);
	return all_run;
}

static void keep_least(int64_t *least, int64_t value)
{
	if (!*least || value < *least)
		*least = value;
}

static void measure(struct member *member, int period)
{
	struct error error;
	char *status =
		file_read_text(test_text("/proc/%d/status", member->pid), 1 << 14, NULL, &error);
	const char *line = status ? strstr(status, "RssAnon:") : NULL;
	glob_t descriptors;

	if (line)
		keep_least(&member->memory_kib[period], strtol(strchr(line, ':') + 1, NULL, 10));
	if (glob(test_text("/proc/%d/fd/*", member->pid), GLOB_NOSORT, NULL, &descriptors) == 0)
		keep_least(&member->descriptors[period], (int64_t)descriptors.gl_pathc);
	globfree(&descriptors);
	free(status);
}

void crew_measure(struct crew *crew, int period)
{
	for (size_t i = 0; i < crew->count; i++)
		if (crew->members[i].spared && crew->members[i].pid)
			measure(&crew->members[i], period);
}

static void set_cut(struct crew *crew, struct member *simulator, bool cut)
{
	int input = open(test_text("%s/%s", crew->dir, simulator->label), O_RDWR | O_CLOEXEC);
	bool is_inav = strncmp(simulator->label, "msp", strlen("msp")) == 0;

	dprintf(input, "%s %s\n", is_inav ? "link" : "radio", cut ? "off" : "on");
	close(input);
	simulator->cut = cut;
	crew->cuts += cut;
}

static void set_slow(struct crew *crew, bool slow)
{
	if (slow)
		test_file(crew->dir, "slow", "");
	else
		unlink(test_text("%s/slow", crew->dir));
	crew->slow = slow;
	crew->slowdowns += slow;
}

void crew_trouble(struct crew *crew)
{
	unsigned victims = 0;

	for (size_t i = 0; i < crew->count; i++)
		victims += !crew->members[i].spared;
	for (struct member *member = crew->members; member < crew->members + crew->count;
	     member++) {
		if (member->simulator && crew_chance(member->cut ? CUT : BETWEEN_CUTS))
			set_cut(crew, member, !member->cut);
		if (!member->spared && member->pid && member->restarts == member->kills &&
		    crew_chance(BETWEEN_KILLS * victims))
			member->kills += kill(member->pid, SIGKILL) == 0;
	}
	if (crew_chance(crew->slow ? SLOWDOWN : BETWEEN_SLOWDOWNS))
		set_slow(crew, !crew->slow);
}

void crew_end_faults(struct crew *crew)
{
	set_slow(crew, false);
	for (size_t i = 0; i < crew->count; i++)
		if (crew->members[i].cut)
			set_cut(crew, &crew->members[i], false);
}

static bool print_row(FILE *out, const int64_t values[CREW_PERIODS], int width, int allowed)
{
	for (int i = 0; i < CREW_PERIODS; i++)
		fprintf(out, "%*" PRId64, width, values[i]);
	return values[CREW_PERIODS - 1] &&
	       values[CREW_PERIODS - 1] - values[CREW_PERIODS / 2 - 1] <= allowed;
}

int crew_judge(const struct crew *crew, FILE *out)
{
	int faults = 0;

	fprintf(out, "%-18s%42s%24s\n", "in each sixth", "own memory, KiB", "descriptors");
	for (const struct member *member = crew->members; member < crew->members + crew->count;
	     member++) {
		bool flat = true, died = member->restarts > member->kills;

		fprintf(out, "%-18s", member->label);
		if (member->spared) {
			flat &= print_row(out, member->memory_kib, 7, ALLOWED_KIB);
			flat &= print_row(out, member->descriptors, 4, ALLOWED_DESCRIPTORS);
		} else {
			fprintf(out, "   killed %d times", member->kills);
		}
		fprintf(out, "%s%s\n", flat ? "" : "  GREW", died ? "  DIED" : "");
		faults += !flat || died;
	}
	fprintf(out, "%d radio cuts, %d spells of a slow disk\n", crew->cuts, crew->slowdowns);
	return faults;
}

#include "test/support/power.h"

#include "libcommon/base/file.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *copies;

void power_track_syncs(void)
{
	copies = test_folder();
	setenv("SYNCED_COPIES", copies, 1);
	process_preload("power_loss");
}

static void restore_file(const char *dir, const char *name, const char *inode)
{
	size_t length = 0;
	struct error error;
	char *bytes = file_read_bytes(test_text("%s/%s", copies, inode), 64 << 20, &length, &error);

	ck_assert_msg(file_replace(test_text("%s/%s", dir, name), bytes ?: "", length, &error),
		      "%s", error.text);
	free(bytes);
}

void power_cut(const char *dir, struct process *const *processes)
{
	char inode[32], name[256];
	struct stat folder;

	for (size_t i = 0; processes[i]; i++)
		kill(processes[i]->pid, SIGSTOP);
	for (size_t i = 0; processes[i]; i++)
		process_kill(processes[i]);
	process_expect(process_run(dir, ARGS("find", dir, "-maxdepth", "1", "-type", "f", "!",
					     "-name", "*.log", "-delete")),
		       0, "");
	ck_assert_int_eq(stat(dir, &folder), 0);

	FILE *names = fopen(test_text("%s/%ju.names", copies, (uintmax_t)folder.st_ino), "re");

	ck_assert_ptr_nonnull(names);
	while (fscanf(names, "%31s %255s", inode, name) == 2)
		if (!strstr(name, ".log"))
			restore_file(dir, name, inode);
	fclose(names);
	power_sync_all(dir);
}

void power_sync_all(const char *dir)
{
	process_expect(process_run(dir, ARGS("find", dir, "-maxdepth", "1", "!", "-type", "s", "!",
					     "-name", "*.log", "-exec", "sync", "{}", "+")),
		       0, "");
}

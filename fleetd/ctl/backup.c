/* The verb that copies what the stack has stored. */
#include "fleetd/store/backup.h"

#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"

#include <stdlib.h>

static void print_backup(const json_t *backup)
{
	const char *name;
	json_t *size;

	json_object_foreach(json_object_get(backup, "bytes"), name, size)
		screen_line(STYLE_PLAIN, "Copied %s (%.0f KiB) to %s", name,
			    json_number_value(size) / 1024, words_member(backup, "folder"));
}

int ctl_backup(struct ctl *ctl)
{
	const char *api = getenv("MUSTER_API");
	struct error error;

	ctl_parse(ctl, NULL);
	/* A backup copies local files, so refuse it when the API may be another machine's. */
	if (ctl->access.url || (api && *api && ctl->default_dir))
		usage_error(ctl->program,
			    "a backup is made on the stack's own machine, not through its API: "
			    "name the state folder with --dir");

	json_t *sizes = backup_make(ctl->access.dir, ctl->operands[0], &error);

	if (!sizes)
		ctl_fail(EXIT_FAILURE, "%s", error.text);
	ctl_show(
		ctl,
		json_pack("{so so}", "folder", json_foreign_text(ctl->operands[0]), "bytes", sizes),
		print_backup);
	return EXIT_SUCCESS;
}

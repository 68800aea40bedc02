/* de_comm's configuration file and state file, read as users have them. brokerd and uplinkd read
 * the same two. Only uplinkd writes the state. */
#pragma once

#include "libcommon/base/json.h"

#define DE_STATE_FILE "de_comm.local"

enum { DE_MIN_CHUNK = 256, DE_DEFAULT_CHUNK = 8192, DE_MAX_CHUNK = 65505, DE_DEFAULT_PORT = 60000 };

struct de_config {
	/* The file's members under de_comm's keys, ready for json_get_*(): ports, sizes and times
	 * are integers and names are text, however they were written. Absent ones stay absent.
	 * This is what the file asks for; a file alone must never get a listener on every address
	 * or an unchecked certificate. */
	json_t *settings;

	/* party_id, module_key, unitID and unitDescription, as far as the state file has them. */
	json_t *state;
	char *state_path; /* NULL if there is none */
};

/* Either path may be NULL. The state is by default de_comm.local beside the configuration, and need
 * not exist yet. An error names the file and the line, and leaves nothing to free. */
bool de_config_read(struct de_config *config, const char *path, const char *state_path,
		    struct error *error);
void de_config_free(struct de_config *config);

/* A text from the state, or else from the settings, or else the fallback. */
const char *de_config_text(const struct de_config *config, const char *key, const char *fallback);

/* Writes `state` back so that de_comm can still read it. It syncs: see file_replace(). */
bool de_config_save_state(const struct de_config *config, struct error *error);

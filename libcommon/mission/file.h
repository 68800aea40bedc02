/* Mission files in and out (muster-mission(5)). Bytes go in and values come out, with no I/O. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/mission/waypoint.h"

enum { MISSION_FILE_MAX_BYTES = 1 << 20 };

/* Only the first two are written. */
enum mission_format { MISSION_XML, MISSION_JSON, MISSION_WPL, MISSION_PLAN };
extern const char *const mission_format_names[];

struct mission_file {
	struct msp_mission mission;
	enum mission_format format;
	struct geo_point homes[MSP_MAX_PARTS]; /* as planned; 0, 0 for none */

	/* Arrays of sentences, or NULL: what iNAV has no item for, and so is not in the mission;
	 * and what else a pilot should know before flying it. */
	json_t *omitted, *notes;
};

/* Tells the format from the content. On success, end with mission_file_clear(). The mission may
 * still be one that iNAV refuses: see msp_mission_is_flyable(). */
bool mission_file_parse(const void *bytes, size_t length, struct mission_file *out,
			struct error *error);
void mission_file_clear(struct mission_file *file);

/* The text of a file, for free(). */
char *mission_file_write(const struct mission_file *file, enum mission_format format) NEVER_NULL;

/* mwp's {"missions": [...]}, which is also the form on the bus and in the API. */
json_t *mission_file_to_json(const struct mission_file *file);
json_t *mission_to_json(const struct msp_mission *mission);

/* Reads that form, and ignores other members. */
bool mission_from_json(const json_t *json, struct msp_mission *out, struct error *error);

/* What the readers of the formats share. */
#pragma once

#include "libcommon/mission/file.h"

struct reading {
	struct mission_file *file;
	struct error *error;
	char where[48]; /* such as "line 7"; it opens each message */
	int parts;	/* that have ended */
	int part_first;
	bool misnumbered; /* the open part's own numbers do not match the order of its items */
};

/* An item as a file has it. NAN is absent. */
struct draft_item {
	int action;
	double number, lat, lon, alt, p1, p2, p3, flag;
};

struct draft_approach {
	double part, approach_cm, land_cm, headings[2];
	bool from_right, above_sea;
};

void reading_complain(struct reading *reading, const char *format, ...) PRINTF_LIKE(2, 3);
#define REFUSE(reading, ...) (reading_complain(reading, __VA_ARGS__), false)

void reading_note(struct reading *reading, const char *format, ...) PRINTF_LIKE(2, 3);
void reading_omit(struct reading *reading, const char *format, ...) PRINTF_LIKE(2, 3);

/* NULL, an absent member and null give NAN. */
bool reading_number(struct reading *reading, const char *name, const char *text, double *out);
bool reading_json_number(struct reading *reading, const char *name, const json_t *value,
			 double *out);
bool reading_action(struct reading *reading, const char *given, int *out);

/* Check the ranges, and add to the open part. */
bool reading_add(struct reading *reading, const struct draft_item *draft);
bool reading_add_approach(struct reading *reading, const struct draft_approach *draft);
void reading_set_home(struct reading *reading, double lat, double lon);
void reading_set_json_home(struct reading *reading, const json_t *lat, const json_t *lon);

/* Does nothing if no part is open. */
bool reading_end_part(struct reading *reading);

bool mission_is_wpl(const char *text, size_t length);

bool mission_read_xml(struct reading *reading, const char *text, size_t length);
bool mission_read_mwp(struct reading *reading, const json_t *root);
bool mission_read_wpl(struct reading *reading, const char *text, size_t length);
bool mission_read_plan(struct reading *reading, const json_t *root);

char *mission_write_xml(const struct mission_file *file) NEVER_NULL;

/* Where a planner should centre its map: the part's first place, or 0, 0. */
struct geo_point mission_part_centre(const struct msp_mission *mission, struct msp_part part);

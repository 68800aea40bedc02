/* Building a struct mission_file: what the readers and converters of all formats share. */
#pragma once

#include "libcommon/mission/file.h"

struct reading {
	struct mission_file *file;
	struct error *error;
	char where[32];		 /* such as "line 7"; it opens each message */
	json_t *omitted, *notes; /* each sentence, with the places that it is about */

	/* It joins the file when it ends, if it has items by then. */
	struct planned_mission open;
	bool misnumbered; /* its rows' own numbers do not match their order */
};

struct reading reading_begin(struct mission_file *file, enum mission_format format,
			     struct error *error);

/* Gives the file its remarks, or clears it if all was not `ok`. Returns `ok`. */
bool reading_end(struct reading *reading, bool ok);

/* Makes the messages that follow name this row. */
void reading_at(struct reading *reading, const struct mission_row *row);

void reading_complain(struct reading *reading, const char *format, ...) PRINTF_LIKE(2, 3);
#define REFUSE(reading, ...) (reading_complain(reading, __VA_ARGS__), false)

void reading_note(struct reading *reading, const char *format, ...) PRINTF_LIKE(2, 3);
void reading_omit(struct reading *reading, const char *format, ...) PRINTF_LIKE(2, 3);

/* NULL, an absent member and null give NAN. */
bool reading_number(struct reading *reading, const char *name, const char *text, double *out);
bool reading_json_number(struct reading *reading, const char *name, const json_t *value,
			 double *out);
bool reading_member(struct reading *reading, const json_t *object, const char *name, double *out);

/* NAN passes these. */
bool reading_is_whole(struct reading *reading, const char *name, double value, double min,
		      double max);
bool reading_is_place(struct reading *reading, double lat, double lon, double altitude);

double number_or_zero(double value);

/* Both work on the open mission. */
bool reading_add(struct reading *reading, struct mission_item item, struct mission_row row);
void reading_set_home(struct reading *reading, double lat, double lon, double altitude);

/* Does nothing if the open mission has no items. */
void reading_end_mission(struct reading *reading);

/* What more than one converter has to say. */
void reading_omit_pattern(struct reading *reading, const struct mission_row *row);
void reading_note_nested_jumps(struct reading *reading, const struct planned_mission *mission);

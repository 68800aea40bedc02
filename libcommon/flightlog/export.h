/* Turns a flight log into GPX, KML, CSV or JSON, piece by piece, so that no step takes long. */
#pragma once

#include "libcommon/flightlog/record.h"

enum flight_format { FLIGHT_JSON, FLIGHT_GPX, FLIGHT_KML, FLIGHT_CSV };
extern const char *const flight_format_names[];
extern const char *const flight_format_media_types[];

struct flight_export;

/* With a spacing above 0, samples closer than that are left out, except on each side of a gap and
 * at the end. The id is valid. */
struct flight_export *flight_export_new(enum flight_format format, const char *id,
					int64_t spacing_ms) NEVER_NULL;

/* Takes whole records. Damaged ones are passed over; false is a log from a later version. */
bool flight_export_feed(struct flight_export *export, const uint8_t *bytes, size_t length,
			struct error *error);

/* Frees the export, and returns its text, for free(). */
char *flight_export_finish(struct flight_export *export, size_t *length) NEVER_NULL;

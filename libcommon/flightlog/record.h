/* A flight log is a row of records of one size, each with its own checksum, so that it can be cut
 * anywhere and a damaged record costs only itself; see muster-flightlog(5). */
#pragma once

#include "libcommon/vehicle/telemetry.h"

enum {
	FLIGHT_VERSION = 1,
	FLIGHT_RECORD_SIZE = 64,
	FLIGHT_TEXT_SIZE = 51,
	FLIGHT_GAP_MS = 3000, /* a longer time between samples is shown as a gap */
};

/* These numbers are stored. */
enum flight_record_type {
	FLIGHT_HEADER = 1, /* the text is the vehicle's name */
	FLIGHT_SAMPLE = 2,
	FLIGHT_MODEL = 3,
	FLIGHT_MODE = 4,
	FLIGHT_JOB = 5,	     /* "" when it has ended */
	FLIGHT_FAILSAFE = 6, /* likewise */
	FLIGHT_END = 7,	     /* the text is the cause */
};

enum flight_field {
	FLIGHT_LAT,
	FLIGHT_LON,
	FLIGHT_ALTITUDE,
	FLIGHT_HEIGHT,
	FLIGHT_CLIMB,
	FLIGHT_SPEED,
	FLIGHT_COURSE,
	FLIGHT_ROLL,
	FLIGHT_PITCH,
	FLIGHT_HEADING,
	FLIGHT_VOLTAGE,
	FLIGHT_CURRENT,
	FLIGHT_BATTERY,
	FLIGHT_USED,
	FLIGHT_SATELLITES,
	FLIGHT_SIGNAL,
	FLIGHT_FIELDS,
};

#define FLIGHT_UNKNOWN INT32_MIN

struct flight_field_info {
	const char *name;		/* with its unit */
	int width;			/* in bytes */
	int decimals;			/* a stored value is scaled by 10 to this power */
	size_t at_offset, value_offset; /* in struct telemetry */
};
extern const struct flight_field_info flight_fields[FLIGHT_FIELDS];

struct flight_record {
	enum flight_record_type type;
	int64_t wall_ms;
	int version;		       /* of a header */
	int32_t values[FLIGHT_FIELDS]; /* of a sample */
	char text[FLIGHT_TEXT_SIZE];   /* of all others; printable ASCII */
};

/* What is stale at now_ms is unknown. */
struct flight_record flight_sample_of(const struct telemetry *telemetry, int64_t now_ms,
				      int64_t wall_ms);
struct flight_record flight_event_of(enum flight_record_type type, const char *text,
				     int64_t wall_ms);

bool flight_has_position(const struct flight_record *record);

/* In the field's unit, or NAN. */
double flight_value(const struct flight_record *sample, enum flight_field field);

void flight_record_encode(const struct flight_record *record, uint8_t out[FLIGHT_RECORD_SIZE]);

/* False, with errno set, unless all of it was written. */
bool flight_record_write(const struct flight_record *record, int file, int64_t offset);

/* False if it is damaged, or of a type that came after this version. */
bool flight_record_decode(const uint8_t bytes[FLIGHT_RECORD_SIZE], struct flight_record *out);

/* The UTC time of a log's start, as in 20270131-120000; safe in a path. */
enum { FLIGHT_ID_SIZE = 16 };
void flight_id_format(int64_t wall_ms, char out[FLIGHT_ID_SIZE]);
bool flight_id_is_valid(const char *id);

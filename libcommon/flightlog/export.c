/* Writes a flight log as GPX, KML, CSV or JSON. */
#include "libcommon/flightlog/export.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/decimal.h"
#include "libcommon/base/json_writer.h"
#include "libcommon/flightlog/summary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const flight_format_names[] = { "json", "gpx", "kml", "csv", NULL };
const char *const flight_format_media_types[] = {
	"application/json",
	"application/gpx+xml",
	"application/vnd.google-earth.kml+xml",
	"text/csv; charset=utf-8",
};

/* Holds any row: 16 numbers, the time, and three texts whose every byte is doubled. */
enum { ROW_SIZE = 1024 };

struct flight_export {
	const struct writing *writing;
	char id[FLIGHT_ID_SIZE];
	int64_t spacing_ms;
	FILE *out;
	char *text;
	size_t length;

	struct flight_summary summary;
	struct flight_record told[FLIGHT_END]; /* the last event of each type */
	struct flight_record held;	       /* the last sample, if it was left out */
	int64_t seen_ms, written_ms;	       /* of the last sample that counts; 0 for none */
	bool begun, in_segment;
	int64_t segment_points;
	json_t *events, *gaps;

	int64_t clock_second;
	char clock_text[CLOCK_TEXT_SIZE];
};

struct writing {
	bool needs_position;
	void (*begin)(struct flight_export *export);

	/* Writes into a row and returns its end. `gap_ms` is 0 unless a gap comes before it. */
	char *(*sample)(struct flight_export *export, char *at, const struct flight_record *sample,
			int64_t gap_ms);
	void (*end)(struct flight_export *export);
};

static bool has(const struct flight_record *sample, enum flight_field field)
{
	return sample->values[field] != FLIGHT_UNKNOWN;
}

static char *put_field(char *at, const struct flight_record *sample, enum flight_field field)
{
	return decimal_put(at, sample->values[field], flight_fields[field].decimals);
}

static char *put_time(struct flight_export *export, char *at, int64_t wall_ms)
{
	if (wall_ms / 1000 != export->clock_second || !*export->clock_text)
		clock_format(wall_ms, export->clock_text);
	export->clock_second = wall_ms / 1000;

	/* The fraction's leading 0 lands on the last digit of the seconds, which is put back. */
	char *units = mempcpy(at, export->clock_text, CLOCK_TEXT_SIZE - 3);

	at = decimal_put(units, wall_ms % 1000, 3);
	*units = export->clock_text[CLOCK_TEXT_SIZE - 3];
	return stpcpy(at, "Z");
}

/* The seconds since the start, and every field, with commas between. */
static char *put_values(const struct flight_export *export, char *at,
			const struct flight_record *sample, const char *unknown)
{
	at = decimal_put(at, sample->wall_ms - export->summary.started_ms, 3);
	for (int i = 0; i < FLIGHT_FIELDS; i++) {
		*at++ = ',';
		at = has(sample, i) ? put_field(at, sample, i) : stpcpy(at, unknown);
	}
	return at;
}

/* A valid name needs no escaping in any format. */
static const char *vehicle_of(const struct flight_export *export)
{
	const char *name = export->told[FLIGHT_HEADER].text;

	return name_is_valid(name) ? name : "vehicle";
}

/* GPX: a gap starts a new segment. */

static void begin_gpx(struct flight_export *export)
{
	fprintf(export->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<gpx version=\"1.1\" creator=\"Muster\" "
		"xmlns=\"http://www.topografix.com/GPX/1/1\">\n"
		"<trk>\n<name>%s %s</name>\n",
		vehicle_of(export), export->id);
}

static char *put_gpx(struct flight_export *export, char *at, const struct flight_record *sample,
		     int64_t gap_ms)
{
	if (gap_ms)
		at = stpcpy(at, "</trkseg>\n");
	if (gap_ms || !export->in_segment)
		at = stpcpy(at, "<trkseg>\n");
	export->in_segment = true;
	at = put_field(stpcpy(at, "<trkpt lat=\""), sample, FLIGHT_LAT);
	at = stpcpy(put_field(stpcpy(at, "\" lon=\""), sample, FLIGHT_LON), "\">");
	if (has(sample, FLIGHT_ALTITUDE))
		at = stpcpy(put_field(stpcpy(at, "<ele>"), sample, FLIGHT_ALTITUDE), "</ele>");
	at = stpcpy(put_time(export, stpcpy(at, "<time>"), sample->wall_ms), "</time>");
	if (has(sample, FLIGHT_SATELLITES))
		at = stpcpy(put_field(stpcpy(at, "<sat>"), sample, FLIGHT_SATELLITES), "</sat>");
	return stpcpy(at, "</trkpt>\n");
}

static void end_gpx(struct flight_export *export)
{
	fprintf(export->out, "%s</trk>\n</gpx>\n", export->in_segment ? "</trkseg>\n" : "");
}

/* KML: a gap starts a new line. */

static void begin_kml(struct flight_export *export)
{
	fprintf(export->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<kml xmlns=\"http://www.opengis.net/kml/2.2\">\n<Document>\n<name>%s %s</name>\n"
		"<Style id=\"track\"><LineStyle><color>ff0080ff</color><width>3</width>"
		"</LineStyle></Style>\n",
		vehicle_of(export), export->id);
}

static char *put_coordinates(char *at, const struct flight_record *sample)
{
	at = put_field(stpcpy(put_field(at, sample, FLIGHT_LON), ","), sample, FLIGHT_LAT);
	if (has(sample, FLIGHT_ALTITUDE))
		at = put_field(stpcpy(at, ","), sample, FLIGHT_ALTITUDE);
	return stpcpy(at, "\n");
}

/* A line needs two points, so a lone one is repeated. */
static char *put_line_end(struct flight_export *export, char *at)
{
	if (!export->in_segment)
		return at;
	if (export->segment_points == 1)
		at = put_coordinates(at, &export->told[FLIGHT_SAMPLE]);
	export->in_segment = false;
	return stpcpy(at, "</coordinates></LineString></Placemark>\n");
}

/* Without an altitude a point would lie at sea level, so such points get a line on the ground. */
static char *put_kml(struct flight_export *export, char *at, const struct flight_record *sample,
		     int64_t gap_ms)
{
	bool aloft = has(sample, FLIGHT_ALTITUDE);

	if (gap_ms || aloft != has(&export->told[FLIGHT_SAMPLE], FLIGHT_ALTITUDE))
		at = put_line_end(export, at);
	if (!export->in_segment) {
		at = put_time(export, stpcpy(at, "<Placemark><name>from "), sample->wall_ms);
		at = stpcpy(at, "</name><styleUrl>#track</styleUrl><LineString><altitudeMode>");
		at = stpcpy(at, aloft ? "absolute" : "clampToGround");
		at = stpcpy(at, "</altitudeMode><coordinates>\n");
		export->in_segment = true;
		export->segment_points = 0;
	}
	export->segment_points++;
	return put_coordinates(at, sample);
}

static void end_kml(struct flight_export *export)
{
	char row[ROW_SIZE];

	fwrite(row, 1, put_line_end(export, row) - row, export->out);
	fputs("</Document>\n</kml>\n", export->out);
}

/* CSV: the row after a gap has its length. */

static void begin_csv(struct flight_export *export)
{
	fputs("time,seconds", export->out);
	for (int i = 0; i < FLIGHT_FIELDS; i++)
		fprintf(export->out, ",%s", flight_fields[i].name);
	fputs(",mode,failsafe,job,gap_s\r\n", export->out);
}

/* A spreadsheet would run some texts as formulas, were it not for a quote before them. */
static char *put_cell(char *at, const char *text)
{
	char first = text[strspn(text, " ")];

	if (!*text)
		return stpcpy(at, ",");
	at = stpcpy(at, first && strchr("=+-@", first) ? ",\"'" : ",\"");
	for (; *text; text++) {
		if (*text == '"')
			*at++ = '"';
		*at++ = *text;
	}
	return stpcpy(at, "\"");
}

static char *put_csv(struct flight_export *export, char *at, const struct flight_record *sample,
		     int64_t gap_ms)
{
	at = put_values(export, stpcpy(put_time(export, at, sample->wall_ms), ","), sample, "");
	at = put_cell(at, export->told[FLIGHT_MODE].text);
	at = put_cell(at, export->told[FLIGHT_FAILSAFE].text);
	at = stpcpy(put_cell(at, export->told[FLIGHT_JOB].text), ",");
	return stpcpy(gap_ms ? decimal_put(at, gap_ms, 3) : at, "\r\n");
}

/* JSON: gaps and events are listed apart. */

static double seconds_at(const struct flight_export *export, int64_t wall_ms)
{
	return (double)(wall_ms - export->summary.started_ms) / 1000;
}

static void begin_json(struct flight_export *export)
{
	struct json_writer head = { 0 };

	json_begin_object(&head, NULL);
	json_write_text(&head, "drone", vehicle_of(export));
	json_write_integer(&head, "started_ms", export->summary.started_ms);
	json_begin_array(&head, "columns");
	json_write_text(&head, NULL, "seconds");
	for (int i = 0; i < FLIGHT_FIELDS; i++)
		json_write_text(&head, NULL, flight_fields[i].name);
	json_end_array(&head);
	json_begin_array(&head, "samples");
	fputs(json_writer_finish(&head), export->out);
	free(head.text);
}

static char *put_json(struct flight_export *export, char *at, const struct flight_record *sample,
		      int64_t gap_ms)
{
	if (gap_ms)
		json_array_append_new(export->gaps,
				      json_pack("[ff]",
						seconds_at(export, sample->wall_ms - gap_ms),
						seconds_at(export, sample->wall_ms)));
	at = stpcpy(at, export->in_segment ? ",\n[" : "\n[");
	export->in_segment = true;
	return stpcpy(put_values(export, at, sample, "null"), "]");
}

static void end_json(struct flight_export *export)
{
	json_t *summary = flight_summary_to_json(&export->summary, export->id);
	struct json_writer tail = { 0 };

	json_end_array(&tail);
	json_write_value(&tail, "gaps", export->gaps);
	json_write_value(&tail, "events", export->events);
	json_write_value(&tail, "summary", summary);
	json_end_object(&tail);
	fprintf(export->out, "%s\n", json_writer_finish(&tail));
	free(tail.text);
	json_decref(summary);
}

/* All formats */

static const struct writing writings[] = {
	[FLIGHT_JSON] = { false, begin_json, put_json, end_json },
	[FLIGHT_GPX] = { true, begin_gpx, put_gpx, end_gpx },
	[FLIGHT_KML] = { true, begin_kml, put_kml, end_kml },
	[FLIGHT_CSV] = { false, begin_csv, put_csv, NULL },
};

struct flight_export *flight_export_new(enum flight_format format, const char *id,
					int64_t spacing_ms)
{
	struct flight_export *export = NEW(struct flight_export);

	export->writing = &writings[format];
	TEXT_SET(export->id, "%s", id);
	export->spacing_ms = spacing_ms;
	export->out = must(open_memstream(&export->text, &export->length));
	export->events = json_array();
	export->gaps = json_array();
	return export;
}

static void begin_once(struct flight_export *export)
{
	if (!export->begun)
		export->writing->begin(export);
	export->begun = true;
}

static void write_sample(struct flight_export *export, const struct flight_record *sample,
			 int64_t gap_ms)
{
	char row[ROW_SIZE];

	begin_once(export);
	fwrite(row, 1, export->writing->sample(export, row, sample, gap_ms) - row, export->out);
	export->told[FLIGHT_SAMPLE] = *sample;
	export->written_ms = sample->wall_ms;
	export->held.type = 0;
}

static void write_held(struct flight_export *export)
{
	if (export->held.type)
		write_sample(export, &export->held, 0);
}

static void take_sample(struct flight_export *export, const struct flight_record *sample)
{
	int64_t pause_ms = export->seen_ms ? sample->wall_ms - export->seen_ms : 0;

	if (export->writing->needs_position && !flight_has_position(sample))
		return;
	export->seen_ms = sample->wall_ms;
	if (pause_ms > FLIGHT_GAP_MS) {
		write_held(export);
		write_sample(export, sample, pause_ms);
	} else if (!export->begun || sample->wall_ms - export->written_ms >= export->spacing_ms) {
		write_sample(export, sample, 0);
	} else {
		export->held = *sample;
	}
}

static void take_event(struct flight_export *export, const struct flight_record *event)
{
	static const char *const names[FLIGHT_END] = {
		[FLIGHT_MODE] = "mode", [FLIGHT_JOB] = "job", [FLIGHT_FAILSAFE] = "failsafe"
	};

	if (strcmp(export->told[event->type].text, event->text) == 0)
		return;
	write_held(export);
	export->told[event->type] = *event;
	if (names[event->type])
		json_array_append_new(export->events, json_pack("{sf ss ss?}", "seconds",
								seconds_at(export, event->wall_ms),
								"type", names[event->type], "value",
								*event->text ? event->text : NULL));
}

bool flight_export_feed(struct flight_export *export, const uint8_t *bytes, size_t length,
			struct error *error)
{
	struct flight_record record;

	for (size_t at = 0; at + FLIGHT_RECORD_SIZE <= length; at += FLIGHT_RECORD_SIZE) {
		if (!flight_record_decode(bytes + at, &record))
			continue;
		if (record.version > FLIGHT_VERSION)
			return FAIL(error, "the log has format %d, which needs a later Muster",
				    record.version);
		flight_summary_add(&export->summary, &record);
		if (record.type == FLIGHT_SAMPLE)
			take_sample(export, &record);
		else if (record.type != FLIGHT_END)
			take_event(export, &record);
	}
	return true;
}

char *flight_export_finish(struct flight_export *export, size_t *length)
{
	write_held(export);
	begin_once(export);
	if (export->writing->end)
		export->writing->end(export);
	fclose(export->out);

	char *text = must(export->text);

	*length = export->length;
	flight_summary_clear(&export->summary);
	json_decref(export->events);
	json_decref(export->gaps);
	free(export);
	return text;
}

/* The .mission XML of mwp, the iNAV Configurator and their forerunners. */
#include "libcommon/mission/mwp.h"

#include <expat.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_DEPTH = 16 };

struct xml {
	struct reading *reading;
	XML_Parser parser;
	unsigned long lines_skipped;
	int depth;
	bool refused;

	/* An approach names its mission, and may come before it. */
	struct mission_approach approaches[MISSION_FILE_MAX_MISSIONS];
};

/* Names differ between programs in their case and their hyphens. */
static bool is_named(const char *given, const char *name)
{
	for (; *given; given++)
		if (*given != '-' && (!*name || (*given | 0x20) != *name++))
			return false;
	return !*name;
}

static const char *text_of(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (is_named(attributes[0], name))
			return attributes[1];
	return NULL;
}

static bool number_of(struct reading *reading, const char **attributes, const char *name,
		      double *out)
{
	return reading_number(reading, name, text_of(attributes, name), out);
}

static bool choice_of(struct reading *reading, const char **attributes, const char *name,
		      const char *no, const char *yes, bool *out)
{
	const char *text = text_of(attributes, name) ?: no;

	*out = strcasecmp(text, yes) == 0 || strcmp(text, "1") == 0;
	return *out || strcasecmp(text, no) == 0 || strcmp(text, "0") == 0 ||
	       REFUSE(reading, "%s is '%.40s', not %s or %s", name, text, no, yes);
}

static bool read_item(struct reading *reading, const char **attributes)
{
	struct mwp_draft draft;
	const struct {
		const char *name;
		double *value;
	} numbers[] = {
		{ "no", &draft.number },     { "lat", &draft.lat },
		{ "lon", &draft.lon },	     { "alt", &draft.alt },
		{ "parameter1", &draft.p1 }, { "parameter2", &draft.p2 },
		{ "parameter3", &draft.p3 }, { "flag", &draft.flag },
	};

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		if (!number_of(reading, attributes, numbers[i].name, numbers[i].value))
			return false;
	for (const char **given = attributes; *given; given += 2) {
		bool known = is_named(*given, "action");

		for (size_t i = 0; i < ARRAY_LEN(numbers) && !known; i++)
			known = is_named(*given, numbers[i].name);
		if (!known)
			reading_omit(reading, "an item has no attribute '%.40s'", *given);
	}
	return mwp_read_action(reading, text_of(attributes, "action"), &draft.action) &&
	       mwp_add(reading, &draft);
}

static bool read_approach(struct xml *xml, const char **attributes)
{
	struct reading *reading = xml->reading;
	struct mwp_approach_draft draft;
	double index, number;

	if (!number_of(reading, attributes, "index", &index) ||
	    !number_of(reading, attributes, "no", &number))
		return false;
	if (isnan(index))
		index = number - MWP_FIRST_APPROACH;
	if (isnan(index))
		return REFUSE(reading,
			      "the fwapproach has no index to say which mission it is for");
	return reading_is_whole(reading, "the fwapproach's index", index, 0,
				MISSION_FILE_MAX_MISSIONS - 1) &&
	       number_of(reading, attributes, "approachalt", &draft.approach_cm) &&
	       number_of(reading, attributes, "landalt", &draft.land_cm) &&
	       number_of(reading, attributes, "landheading1", &draft.headings[0]) &&
	       number_of(reading, attributes, "landheading2", &draft.headings[1]) &&
	       choice_of(reading, attributes, "approachdirection", "left", "right",
			 &draft.from_right) &&
	       choice_of(reading, attributes, "sealevelref", "false", "true", &draft.above_sea) &&
	       mwp_read_approach(reading, &draft, &xml->approaches[(int)index]);
}

static void attach_approaches(const struct xml *xml)
{
	struct mission_file *file = xml->reading->file;

	*xml->reading->where = '\0';
	for (size_t i = 0; i < ARRAY_LEN(xml->approaches); i++)
		if (i < file->count)
			file->missions[i].approach = xml->approaches[i];
		else if (mission_approach_is_set(&xml->approaches[i]))
			reading_note(xml->reading,
				     "ignored the approach for mission %zu, which is absent",
				     i + 1);
}

/* Nothing in it is flown, so nothing in it is worth a refusal. */
static void read_meta(struct reading *reading, const char **attributes)
{
	double lat, lon;

	if (text_to_number(text_of(attributes, "homey") ?: "", &lat) &&
	    text_to_number(text_of(attributes, "homex") ?: "", &lon))
		reading_set_home(reading, lat, lon, 0);
}

static bool read_element(struct xml *xml, const char *name, const char **attributes)
{
	struct reading *reading = xml->reading;

	if (xml->depth > MAX_DEPTH)
		return REFUSE(reading, "elements are nested more than %d deep", MAX_DEPTH);
	if (xml->depth == 1)
		return is_named(name, "mission") ||
		       REFUSE(reading, "not a mission file: its root is <%.40s>, not <mission>",
			      name);
	if (is_named(name, "missionitem"))
		return read_item(reading, attributes);
	if (is_named(name, "fwapproach"))
		return read_approach(xml, attributes);
	if (is_named(name, "mwp") || is_named(name, "meta"))
		read_meta(reading, attributes);
	else if (xml->depth == 2 && !is_named(name, "version"))
		reading_omit(reading, "a mission has no element <%.40s>", name);
	return true;
}

static void locate(struct xml *xml)
{
	TEXT_SET(xml->reading->where, "line %lu",
		 XML_GetCurrentLineNumber(xml->parser) + xml->lines_skipped);
}

static void stop(struct xml *xml)
{
	xml->refused = true;
	XML_StopParser(xml->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
	struct xml *xml = context;

	xml->depth++;
	locate(xml);
	if (!read_element(xml, name, attributes))
		stop(xml);
}

static void on_end(void *context, UNUSED const char *name)
{
	((struct xml *)context)->depth--;
}

static void on_doctype(void *context, UNUSED const char *name, UNUSED const char *system_id,
		       UNUSED const char *public_id, int has_declarations)
{
	struct xml *xml = context;

	if (!has_declarations)
		return;
	locate(xml);
	reading_complain(xml->reading, "a mission file may not declare entities in a DOCTYPE");
	stop(xml);
}

bool mwp_read_xml(struct reading *reading, const char *text, size_t length)
{
	struct xml xml = { .reading = reading, .parser = must(XML_ParserCreate(NULL)) };

	/* XML allows nothing before its declaration, but pasted files begin with a blank line. */
	for (; *text != '<'; text++, length--)
		xml.lines_skipped += *text == '\n';
	XML_SetUserData(xml.parser, &xml);
	XML_SetElementHandler(xml.parser, on_start, on_end);
	XML_SetStartDoctypeDeclHandler(xml.parser, on_doctype);

	bool ok = XML_Parse(xml.parser, text, (int)length, XML_TRUE) == XML_STATUS_OK;

	if (!ok && !xml.refused) {
		locate(&xml);
		reading_complain(reading, "not valid XML: %s",
				 XML_ErrorString(XML_GetErrorCode(xml.parser)));
	}
	XML_ParserFree(xml.parser);
	if (!ok || !mwp_end_mission(reading))
		return false;
	attach_approaches(&xml);
	return true;
}

/* Writing */

/* mwp and the Configurator each know one spelling, and pass over the other. */
static void write_approach(FILE *out, int index, const struct mission_approach *approach)
{
	fprintf(out, "  <fwapproach no=\"%d\" index=\"%d\" landheading1=\"%d\" landheading2=\"%d\"",
		MWP_FIRST_APPROACH + index, index, approach->headings[0], approach->headings[1]);
	for (int spelling = 0; spelling < 2; spelling++) {
		const char *hyphen = spelling ? "-" : "";

		fprintf(out,
			" approach%salt=\"%d\" land%salt=\"%d\" approach%sdirection=\"%s\""
			" sealevel%sref=\"%s\"",
			hyphen, approach->approach_cm, hyphen, approach->land_cm, hyphen,
			approach->from_right ? "right" : "left", hyphen,
			approach->above_sea ? "true" : "false");
	}
	fputs("/>\n", out);
}

static void write_mission(FILE *out, const struct planned_mission *mission, int index)
{
	struct geo_point centre = mwp_map_centre(&mission->route);

	fprintf(out,
		"  <mwp generator=\"Muster\" zoom=\"16\" cx=\"%.7f\" cy=\"%.7f\" home-x=\"%.7f\" "
		"home-y=\"%.7f\"/>\n",
		centre.lon, centre.lat, mission->home.lon, mission->home.lat);
	for (size_t i = 0; i < mission->route.count; i++) {
		const struct mwp_row *row = &mission->rows[i].mwp;

		fprintf(out,
			"  <missionitem no=\"%zu\" action=\"%s\" lat=\"%.7f\" lon=\"%.7f\" "
			"alt=\"%.10g\""
			" parameter1=\"%d\" parameter2=\"%d\" parameter3=\"%d\" flag=\"%d\"/>\n",
			i + 1, mwp_action_name(row->action), row->lat, row->lon, row->alt, row->p1,
			row->p2, row->p3, row->flag);
	}
	if (mission_approach_is_set(&mission->approach))
		write_approach(out, index, &mission->approach);
}

char *mwp_write_xml(const struct mission_file *file)
{
	char *text;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<mission>\n"
	      "  <version value=\"2.3-pre8\"/>\n",
	      out);
	for (size_t i = 0; i < file->count; i++)
		write_mission(out, &file->missions[i], (int)i);
	fputs("</mission>\n", out);
	fclose(out);
	return must(text);
}

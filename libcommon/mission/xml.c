/* The .mission XML of mwp, the iNAV Configurator and their forerunners. */
#include "libcommon/mission/reading.h"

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
	struct draft_item draft;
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
	return reading_action(reading, text_of(attributes, "action"), &draft.action) &&
	       reading_add(reading, &draft);
}

static bool read_approach(struct reading *reading, const char **attributes)
{
	struct draft_approach draft;
	double number;

	if (!number_of(reading, attributes, "index", &draft.part) ||
	    !number_of(reading, attributes, "no", &number))
		return false;
	if (isnan(draft.part))
		draft.part = number - MSP_FIRST_APPROACH;
	return number_of(reading, attributes, "approachalt", &draft.approach_cm) &&
	       number_of(reading, attributes, "landalt", &draft.land_cm) &&
	       number_of(reading, attributes, "landheading1", &draft.headings[0]) &&
	       number_of(reading, attributes, "landheading2", &draft.headings[1]) &&
	       choice_of(reading, attributes, "approachdirection", "left", "right",
			 &draft.from_right) &&
	       choice_of(reading, attributes, "sealevelref", "false", "true", &draft.above_sea) &&
	       reading_add_approach(reading, &draft);
}

/* Nothing in it is flown, so nothing in it is worth a refusal. */
static void read_meta(struct reading *reading, const char **attributes)
{
	double lat, lon;

	if (text_to_number(text_of(attributes, "homey") ?: "", &lat) &&
	    text_to_number(text_of(attributes, "homex") ?: "", &lon))
		reading_set_home(reading, lat, lon);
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
		return read_approach(reading, attributes);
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

bool mission_read_xml(struct reading *reading, const char *text, size_t length)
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
	return ok;
}

/* Writing */

/* mwp and the Configurator each know one spelling, and pass over the other. */
static void write_approach(FILE *out, int index, const struct mission_approach *approach)
{
	fprintf(out, "  <fwapproach no=\"%d\" index=\"%d\" landheading1=\"%d\" landheading2=\"%d\"",
		MSP_FIRST_APPROACH + index, index, approach->headings[0], approach->headings[1]);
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

static void write_part(FILE *out, const struct mission_file *file, struct msp_part part)
{
	const struct msp_mission *mission = &file->mission;
	struct geo_point centre = mission_part_centre(mission, part);

	fprintf(out, "  <mwp generator=\"Muster\" zoom=\"16\" cx=\"%.7f\" cy=\"%.7f\"", centre.lon,
		centre.lat);
	if (part.index < MSP_MAX_PARTS)
		fprintf(out, " home-x=\"%.7f\" home-y=\"%.7f\"", file->homes[part.index].lon,
			file->homes[part.index].lat);
	fputs("/>\n", out);
	for (int i = 0; i < part.count; i++) {
		const struct msp_waypoint *item = &mission->items[part.first + i];
		struct geo_point point = msp_waypoint_point(item);

		fprintf(out,
			"  <missionitem no=\"%d\" action=\"%s\" lat=\"%.7f\" lon=\"%.7f\" "
			"alt=\"%.10g\""
			" parameter1=\"%d\" parameter2=\"%d\" parameter3=\"%d\" flag=\"%d\"/>\n",
			i + 1, msp_action_name(item->action), point.lat, point.lon,
			item->altitude_cm / 100.0, item->p1, item->p2, item->p3, item->flag);
	}
	if (part.index < MSP_MAX_PARTS && mission_approach_is_set(&mission->approaches[part.index]))
		write_approach(out, part.index, &mission->approaches[part.index]);
}

char *mission_write_xml(const struct mission_file *file)
{
	char *text;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<mission>\n"
	      "  <version value=\"2.3-pre8\"/>\n",
	      out);
	MSP_FOREACH_PART(part, &file->mission)
		write_part(out, file, part);
	fputs("</mission>\n", out);
	fclose(out);
	return must(text);
}

#include "fleetd/metrics/exposition.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"

static bool is_name(const char *text)
{
	return strspn(text, LETTERS) && !text[strspn(text, LETTERS "0123456789_")];
}

static void print_escaped(FILE *out, const char *text, const char *special)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			fputc('\\', out);
		fputc(*text == '\n' ? 'n' : *text, out);
	}
}

static void print_label(FILE *out, char before, const char *name, const char *value)
{
	fprintf(out, "%c%s=\"", before, name);
	print_escaped(out, value, "\\\n\"");
	fputc('"', out);
}

/* For free(); NULL if one is bad. */
static char *labels_text(const char *client, json_t *labels)
{
	char *text;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));
	const char *name;
	const json_t *value;
	bool ok = true;

	print_label(out, '{', "client", client);
	json_object_foreach(labels, name, value) {
		ok &= is_name(name) && strcmp(name, "client") != 0;
		print_label(out, ',', name, json_string_value(value) ?: "");
	}
	fputc('}', out);
	fclose(out);
	if (ok)
		return text;
	free(text);
	return NULL;
}

void exposition_add(json_t *page, const char *client, const json_t *figure)
{
	static const char *const types[] = { "counter", "gauge", NULL };
	const char *name = json_get_text(figure, "name"), *type = json_get_text(figure, "type");
	json_t *value = json_object_get(figure, "value");
	char *labels = labels_text(client, json_object_get(figure, "labels"));

	if (labels && is_name(name) && text_index(types, type) >= 0 && json_is_number(value)) {
		if (!json_object_get(page, name))
			json_object_set_new(page, name,
					    json_pack("{ss ss s{}}", "type", type, "help",
						      json_get_text(figure, "help"), "samples"));
		json_object_set(json_object_get(json_object_get(page, name), "samples"), labels,
				value);
	}
	free(labels);
}

char *exposition_text(json_t *page, size_t *length)
{
	char *text;
	FILE *out = must(open_memstream(&text, length));
	const char *name, *labels;
	json_t *family, *value;

	json_object_foreach(page, name, family) {
		fprintf(out, "# HELP muster_%s ", name);
		print_escaped(out, json_get_text(family, "help"), "\\\n");
		fprintf(out, "\n# TYPE muster_%s %s\n", name, json_get_text(family, "type"));
		json_object_foreach(json_object_get(family, "samples"), labels, value)
			fprintf(out, "muster_%s%s %.16g\n", name, labels, json_number_value(value));
	}
	fclose(out);
	return text;
}

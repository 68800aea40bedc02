/* Parses and writes the envelope of a DroneEngage message. */
#include "libcommon/de/envelope.h"

#include "libcommon/base/cursor.h"
#include "libcommon/base/scan.h"

#include <stdlib.h>

enum field { ROUTING, TYPE, BODY, KEY, NODE_KEY, TARGET, SENDER, PERMISSIONS, FIELD_COUNT };

static const char field_names[FIELD_COUNT][3] = { "ty", "mt", "ms", "GU", "e", "tg", "sd", "p" };
static const char *const routing_names[] = { "uv", "g", "i", "s", NULL };

struct span {
	const char *text; /* NULL if the member is absent */
	size_t length;
};

static void note_member(void *context, const struct scan_member *member)
{
	struct span *fields = context;

	if (member->name_length != 3 && member->name_length != 4)
		return;

	const char name[2] = { member->name[1], member->name_length == 4 ? member->name[2] : '\0' };

	for (int i = 0; i < FIELD_COUNT; i++)
		if (memcmp(field_names[i], name, sizeof(name)) == 0)
			fields[i] = (struct span){ member->value, member->value_length };
}

static bool copy_text(const char *text, size_t length, char out[DE_TEXT_SIZE])
{
	if (length >= DE_TEXT_SIZE)
		return false;
	memcpy(out, text, length);
	out[length] = '\0';
	return true;
}

/* An absent member reads as "". */
static bool read_text(struct span span, char out[DE_TEXT_SIZE])
{
	*out = '\0';
	if (!span.text || *span.text != '"')
		return !span.text;
	if (!memchr(span.text, '\\', span.length))
		return copy_text(span.text + 1, span.length - 2, out);

	struct error error;
	json_t *string = json_parse(span.text, span.length, &error);
	bool fits = string && copy_text(json_string_value(string), json_string_length(string), out);

	json_decref(string);
	return fits;
}

static bool read_unsigned(struct span span, uint32_t *out)
{
	uint64_t value = 0;

	*out = 0;
	for (size_t i = 0; i < span.length; i++) {
		if (span.text[i] < '0' || span.text[i] > '9')
			return false;
		value = value * 10 + (span.text[i] - '0');
		if (value > UINT32_MAX)
			return false;
	}
	*out = value;
	return span.length > 0;
}

const char *de_envelope_parse(const void *bytes, size_t length, struct de_envelope *out)
{
	struct span fields[FIELD_COUNT] = { 0 };
	char routing[DE_TEXT_SIZE];

	if (!length)
		return "it is empty";

	const char *end = (const char *)bytes + length;
	const char *rest = scan_object(bytes, end, note_member, fields);

	if (!rest || (rest < end && *rest))
		return "it is not a JSON object";
	if (!fields[ROUTING].text || !read_text(fields[ROUTING], routing))
		return "its ty is not a string";
	if (!read_unsigned(fields[TYPE], &out->type))
		return "its mt is not an unsigned integer";
	if (!fields[BODY].text)
		return "it has no ms";

	int known = text_index(routing_names, routing);

	out->routing = known < 0 ? DE_UNKNOWN_ROUTING : (enum de_routing)known;
	/* The web client writes null for the target that a group message does not have. */
	if ((out->routing == DE_GROUP || out->routing == DE_SYSTEM) && fields[TARGET].text &&
	    *fields[TARGET].text == 'n')
		fields[TARGET].text = NULL;
	if (!fields[KEY].text && fields[NODE_KEY].text && *fields[NODE_KEY].text == '"')
		fields[KEY] = fields[NODE_KEY];
	if (!read_text(fields[KEY], out->key) || !read_text(fields[TARGET], out->target) ||
	    !read_text(fields[SENDER], out->sender))
		return "its GU, tg or sd is not a string of up to 127 bytes";
	out->has_key = fields[KEY].text;
	out->has_target = fields[TARGET].text;
	out->has_permissions = read_unsigned(fields[PERMISSIONS], &out->permissions);
	out->body = fields[BODY].text;
	out->body_length = fields[BODY].length;
	out->tail = rest < end ? (const uint8_t *)rest + 1 : NULL;
	out->tail_length = rest < end ? end - rest - 1 : 0;
	return NULL;
}

json_t *de_envelope_body(const struct de_envelope *envelope)
{
	struct error error;

	return json_parse(envelope->body, envelope->body_length, &error);
}

static json_t *text_if(bool wanted, const char *text)
{
	return wanted ? json_foreign_text(text) : NULL;
}

char *de_envelope_write(const struct de_envelope *envelope, size_t *length)
{
	static const char body_key[] = ",\"ms\":";
	json_t *addresses = must(json_pack(
		"{ss sI so* so* so* so*}", "ty", routing_names[envelope->routing] ?: "", "mt",
		(json_int_t)envelope->type, "GU", text_if(envelope->has_key, envelope->key), "tg",
		text_if(envelope->has_target || *envelope->target, envelope->target), "sd",
		text_if(*envelope->sender, envelope->sender), "p",
		envelope->has_permissions ? json_integer(envelope->permissions) : NULL));
	char *head = json_to_text(addresses);
	size_t size =
		strlen(head) + sizeof(body_key) + envelope->body_length + envelope->tail_length + 1;
	struct writer out = writer_of(xmalloc(size), size);

	write_bytes(&out, head, strlen(head) - 1);
	write_bytes(&out, body_key, strlen(body_key));
	write_bytes(&out, envelope->body, envelope->body_length);
	write_bytes(&out, "}", 1);
	if (envelope->tail) {
		write_bytes(&out, "", 1);
		write_bytes(&out, envelope->tail, envelope->tail_length);
	}
	*length = out.length;
	write_bytes(&out, "", 1);
	json_decref(addresses);
	free(head);
	return (char *)out.start;
}

char *de_envelope_write_json(const struct de_envelope *envelope, json_t *body, size_t *length)
{
	struct de_envelope whole = *envelope;
	char *text = body ? json_to_text(body) : xstrdup("{}");

	whole.body = text;
	whole.body_length = strlen(text);

	char *message = de_envelope_write(&whole, length);

	json_decref(body);
	free(text);
	return message;
}

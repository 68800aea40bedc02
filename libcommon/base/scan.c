#include "libcommon/base/scan.h"

#include <ctype.h>
#include <string.h>

static const char *skip_space(const char *at, const char *end)
{
	while (at && at < end && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
		at++;
	return at;
}

static bool is_next(const char *at, const char *end, char wanted)
{
	return at && at < end && *at == wanted;
}

static const char *skip_word(const char *at, const char *end, const char *word)
{
	size_t length = strlen(word);

	return at && (size_t)(end - at) >= length && memcmp(at, word, length) == 0 ? at + length
										   : NULL;
}

static const char *skip_digits(const char *at, const char *end)
{
	const char *start = at;

	while (at && at < end && *at >= '0' && *at <= '9')
		at++;
	return at == start ? NULL : at;
}

static const char *skip_number(const char *at, const char *end)
{
	at += is_next(at, end, '-');
	at = is_next(at, end, '0') ? at + 1 : skip_digits(at, end);
	if (is_next(at, end, '.'))
		at = skip_digits(at + 1, end);
	if (is_next(at, end, 'e') || is_next(at, end, 'E')) {
		at++;
		at = skip_digits(at + (is_next(at, end, '+') || is_next(at, end, '-')), end);
	}
	return at;
}

static const char *skip_escape(const char *at, const char *end)
{
	if (end - at >= 2 && at[1] && strchr("\"\\/bfnrt", at[1]))
		return at + 2;
	if (end - at < 6 || at[1] != 'u')
		return NULL;
	for (int i = 2; i < 6; i++)
		if (!isxdigit((unsigned char)at[i]))
			return NULL;
	return at + 6;
}

/* A WebSocket server hangs up on text that is not UTF-8, so none may pass. */
static const char *skip_multibyte(const char *at, const char *end)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint8_t first = *at;
	int count = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
	uint32_t point = first & (0x7f >> count);

	if (first < 0xc0 || first > 0xf4 || end - at < count)
		return NULL;
	for (int i = 1; i < count; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return NULL;
		point = point << 6 | (at[i] & 0x3f);
	}
	if (point < least[count] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		return NULL;
	return at + count;
}

static const char *skip_string(const char *at, const char *end)
{
	for (at = skip_word(at, end, "\""); at && at < end;) {
		uint8_t byte = *at;

		if (byte == '"')
			return at + 1;
		if (byte < ' ')
			return NULL;
		if (byte == '\\')
			at = skip_escape(at, end);
		else
			at = byte < 0x80 ? at + 1 : skip_multibyte(at, end);
	}
	return NULL;
}

static const char *skip_scalar(const char *at, const char *end)
{
	switch (at && at < end ? *at : 0) {
	case 0:
		return NULL;
	case '"':
		return skip_string(at, end);
	case 't':
		return skip_word(at, end, "true");
	case 'f':
		return skip_word(at, end, "false");
	case 'n':
		return skip_word(at, end, "null");
	default:
		return skip_number(at, end);
	}
}

static const char *skip_mark(const char *at, const char *end, const char *mark)
{
	return skip_space(skip_word(skip_space(at, end), end, mark), end);
}

static const char *skip_value(const char *at, const char *end)
{
	char closers[SCAN_MAX_DEPTH];
	int depth = 0;

	while (at) {
		bool opens = is_next(at, end, '{') || is_next(at, end, '[');

		if (opens && depth == SCAN_MAX_DEPTH)
			return NULL;
		if (opens)
			closers[depth++] = *at == '{' ? '}' : ']';
		at = opens ? skip_space(at + 1, end) : skip_scalar(at, end);
		for (; depth && is_next(skip_space(at, end), end, closers[depth - 1]); depth--) {
			at = skip_space(at, end) + 1;
			opens = false;
		}
		if (!depth)
			break;
		if (!opens)
			at = skip_mark(at, end, ",");
		if (closers[depth - 1] == '}')
			at = skip_mark(skip_string(at, end), end, ":");
	}
	return at;
}

const char *scan_object(const char *at, const char *end, scan_member_fn *on_member, void *context)
{
	at = skip_mark(at, end, "{");
	for (bool first = true; at && !is_next(at, end, '}'); first = false) {
		const char *name = first ? at : skip_mark(at, end, ",");
		const char *name_end = skip_string(name, end);
		const char *value = skip_mark(name_end, end, ":");

		at = skip_value(value, end);
		if (at)
			on_member(context, &(struct scan_member){ name, value, name_end - name,
								  at - value });
		at = skip_space(at, end);
	}
	return skip_mark(at, end, "}");
}

#include "libcommon/base/base.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

void *must(void *allocation)
{
	if (!allocation) {
		fputs("out of memory\n", stderr);
		abort();
	}
	return allocation;
}

void *xmalloc(size_t size)
{
	return must(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return must(calloc(count ? count : 1, size));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
	return must(reallocarray(memory, count ? count : 1, size));
}

void *xmemdup(const void *memory, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, memory, size) : copy;
}

char *xstrdup(const char *text)
{
	return must(strdup(text));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return must(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void text_vformat(char *out, size_t size, const char *format, va_list args)
{
	if (vsnprintf(out, size, format, args) < (int)size)
		return;

	/* JSON refuses half a character, so a cut takes the last non-ASCII one with it. */
	size_t end = size - 1;
	while (end > 0 && (out[end - 1] & 0xc0) == 0x80)
		end--;
	if (end > 0 && (out[end - 1] & 0xc0) == 0xc0)
		end--;
	out[end] = '\0';
}

void text_format(char *out, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vformat(out, size, format, args);
	va_end(args);
}

int text_index(const char *const *list, const char *text)
{
	for (int i = 0; text && list[i]; i++)
		if (strcmp(list[i], text) == 0)
			return i;
	return -1;
}

char *text_trim(char *text)
{
	if (!text)
		return NULL;

	size_t start = strspn(text, BLANKS);
	size_t end = strlen(text);

	while (end > start && strchr(BLANKS, text[end - 1]))
		end--;
	memmove(text, text + start, end - start);
	text[end - start] = '\0';
	return text;
}

size_t text_bom_length(const char *bytes, size_t length)
{
	return length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool text_to_integer(const char *text, int64_t *out)
{
	char *end;

	errno = 0;
	*out = strtoll(text, &end, 10);
	return end != text && !*end && errno == 0;
}

bool text_to_number(const char *text, double *out)
{
	char *end;

	*out = strtod(text, &end);
	return end != text && !end[strspn(end, BLANKS)] && isfinite(*out);
}

bool name_is_valid(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");

	return name[0] >= 'a' && name[0] <= 'z' && !name[length] && length >= 2 &&
	       length < NAME_SIZE;
}

void error_set(struct error *error, const char *format, ...)
{
	struct error fresh; /* the arguments may quote the old text */
	va_list args;

	va_start(args, format);
	text_vformat(fresh.text, sizeof(fresh.text), format, args);
	va_end(args);
	*error = fresh;
}

/* What nearly every file needs. Running out of memory ends the process: each daemon is built to be
 * killed at any moment, and every queue has a bound, so no caller handles that case. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* A zeroed object, for free(). */
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

/* Writes into a char array, cutting between characters if the text does not fit. */
#define TEXT_SET(array, ...) text_format(array, sizeof(array), __VA_ARGS__)

/* Passes on the result of a library's constructor, which fails only for want of memory. */
void *must(void *allocation) NEVER_NULL;

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *memory, size_t count, size_t size) NEVER_NULL;
void *xmemdup(const void *memory, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0) NEVER_NULL;

void text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
void text_vformat(char *out, size_t size, const char *format, va_list args) PRINTF_LIKE(3, 0);

/* The index of text in a NULL-terminated list, or -1. A NULL text is in no list. */
int text_index(const char *const *list, const char *text);

/* Removes blanks and line ends from both ends, in place. Passes NULL on. */
char *text_trim(char *text);

/* The length of the UTF-8 byte order mark that these bytes start with: 3 or 0. */
size_t text_bom_length(const char *bytes, size_t length);

/* Both take the whole text or nothing; a number must be finite, and may have blanks around it. */
bool text_to_integer(const char *text, int64_t *out);
bool text_to_number(const char *text, double *out);

/* Vehicles, operators, plugins and sites are named ^[a-z][a-z0-9_-]{1,31}$, which is safe in a
 * topic, a URL and a file name. */
enum { NAME_SIZE = 33 };
#define NAME_RULE "2 to 32 of a-z, 0-9, _ and -, starting with a letter"
bool name_is_valid(const char *name);

/* Why something failed, in words for the user. */
struct error {
	char text[256];
};

void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* For `return FAIL(error, ...)`. A macro, so that the analyser sees the false. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)

/* Text for people, on standard output. Whatever passes through here is made safe for a terminal, so
 * text from a vehicle, a plugin or another operator may be given as it came. */
#pragma once

#include "libcommon/base/base.h"

enum ink { INK_PLAIN, INK_BOLD, INK_DIM, INK_GREEN, INK_AMBER, INK_RED };

/* Replaces controls, direction overrides and bytes that are not UTF-8 with '?', in place. Returns
 * the width in columns. */
size_t screen_make_safe(char *text);

/* Whether standard output is a terminal that can redraw a line. */
bool screen_is_live(void);

/* Colour is used only on a terminal, and not under NO_COLOR. */
void screen_print(enum ink ink, const char *format, ...) PRINTF_LIKE(2, 3);
void screen_line(enum ink ink, const char *format, ...) PRINTF_LIKE(2, 3);

/* A table, filled cell by cell and printed with its columns aligned. */
struct sheet;

/* One letter per column, l or r, for the side that it is aligned to. The headings have tabs between
 * them, and may be NULL. */
struct sheet *sheet_new(const char *columns, const char *headings) NEVER_NULL;
void sheet_add(struct sheet *sheet, enum ink ink, const char *format, ...) PRINTF_LIKE(3, 4);

/* A row of two columns, unless the text is empty. */
void sheet_add_fact(struct sheet *sheet, const char *title, enum ink ink, const char *text);

/* Also frees it. */
void sheet_print(struct sheet *sheet);

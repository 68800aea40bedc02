/* Places as people type them: NORTH,EAST in metres, with blanks, lines or semicolons between. */
#pragma once

#include "libcommon/base/json.h"

/* Adds each to `pairs` as [north, east]. Returns NULL, or where the first bad one starts. */
const char *points_from_text(const char *text, json_t *pairs);

#define POINTS_BETWEEN " \t\r\n;"

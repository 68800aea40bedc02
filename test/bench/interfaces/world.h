/* The real daemons and plugins, with scripted vehicles v0 and on, a simulated aircraft "craft" and
 * a simulated rover "rover", at one of two sizes. */
#pragma once

#include "test/support/scripted_link.h"
#include "test/support/stack.h"

enum scale { SMALL, LARGE, SCALES };

extern struct stack world;

void world_start(enum scale scale, bool with_history);
void world_stop(void);
void world_print_sizes(void);

/* The vehicle that no row uses. */
struct scripted_link *world_bystander(void);

/* Each size is a word, and so is what a row keeps. */
int world_size(const char *name);
void world_set(const char *word, const char *text);

/* Puts in the words. The result lives until the test ends. */
const char *world_text(const char *pattern);

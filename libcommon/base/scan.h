/* Finds where a JSON value ends, checking it on the way. It is for the paths where to build a tree
 * of each message would cost more than to receive and send it.
 *
 * Each function starts at `at` and returns the first byte that it did not take, or NULL if the text
 * is not JSON. A NULL `at` gives NULL, so calls can be chained. */
#pragma once

#include "libcommon/base/base.h"

enum { SCAN_MAX_DEPTH = 64 };

/* A member's name with its quotes, and its value. */
struct scan_member {
	const char *name, *value;
	size_t name_length, value_length;
};

typedef void scan_member_fn(void *context, const struct scan_member *member);

/* An object, with the space around it. Tells of its own members, not of nested ones. */
const char *scan_object(const char *at, const char *end, scan_member_fn *on_member, void *context);

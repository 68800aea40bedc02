/* What may be written as a topic, a pattern or a name on the bus, and what matches what. */
#pragma once

#include <stdbool.h>

#define TOPIC_RULE "at most 255 bytes: words of printable ASCII without * or >, joined by dots"
#define TOPIC_PATTERN_RULE "a topic in which * may stand for a word and > for the last words"
#define TOPIC_NAME_RULE "at most 63 bytes: words of letters, digits, _ and -, joined by dots"

bool topic_is_valid(const char *topic);
bool topic_is_pattern(const char *pattern);

/* A client's name or class, or a verb. */
bool topic_is_name(const char *name);

/* Both must be valid. */
bool topic_matches(const char *pattern, const char *topic);

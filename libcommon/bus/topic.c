#include "libcommon/bus/topic.h"

#include "libcommon/bus/client.h"

#include <string.h>

static bool is_word_byte(char byte)
{
	/* Letters are the usual case, and need only the first test. */
	return (byte > '>' && byte <= '~') ||
	       (byte > ' ' && byte < '>' && byte != '.' && byte != '*');
}

static bool is_words(const char *text, bool wildcards)
{
	for (const char *at = text;; at++) {
		const char *word = at;

		if (wildcards && (*at == '*' || (*at == '>' && !at[1])))
			at++;
		else
			while (is_word_byte(*at))
				at++;
		if (at == word)
			return false;
		if (*at != '.')
			return !*at && at - text < BUS_TOPIC_SIZE;
	}
}

bool topic_is_valid(const char *topic)
{
	return is_words(topic, false);
}

bool topic_is_pattern(const char *pattern)
{
	return is_words(pattern, true);
}

bool topic_is_name(const char *name)
{
	size_t length =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");

	return !name[length] && length < BUS_NAME_SIZE && topic_is_valid(name);
}

bool topic_matches(const char *pattern, const char *topic)
{
	for (; *pattern; pattern++) {
		if (*pattern == '>')
			return true;
		if (*pattern == '*')
			topic = strchrnul(topic, '.');
		else if (*pattern != *topic++)
			return false;
	}
	return !*topic;
}

#include "libcommon/bus/site.h"

#include <string.h>

bool site_name_is_valid(const char *name)
{
	return name_is_valid(name) && strcmp(name, SITE_LOCAL) != 0;
}

const char *site_of_client(const char *client)
{
	size_t length = strlen(SITE_PREFIX);

	return strncmp(client, SITE_PREFIX, length) == 0 ? client + length : "";
}

const char *site_of_topic(const char *topic, char site[NAME_SIZE])
{
	const char *start = site_of_client(topic);
	size_t length = strcspn(start, ".");

	site[0] = '\0';
	if (!start[length] || length >= NAME_SIZE)
		return topic;
	memcpy(site, start, length);
	site[length] = '\0';
	return start + length + 1;
}

struct site_route site_route(const char *site, const char *client, const char *verb)
{
	struct site_route route;

	if (*site) {
		TEXT_SET(route.to, SITE_PREFIX "%s", site);
		TEXT_SET(route.verb, "%s.%s", client, verb);
	} else {
		TEXT_SET(route.to, "%s", client);
		TEXT_SET(route.verb, "%s", verb);
	}
	return route;
}

const char *site_address(const char *name, const char *site, char out[ADDRESS_SIZE])
{
	text_format(out, ADDRESS_SIZE, "%s%s%s", name, *site ? "@" : "", site);
	return out;
}

const char *site_split_address(const char *address, char name[NAME_SIZE])
{
	size_t length = strcspn(address, "@");
	const char *site = address[length] ? address + length + 1 : "";

	text_format(name, NAME_SIZE, "%.*s", (int)length, address);
	if (length >= NAME_SIZE || !name_is_valid(name))
		return NULL;
	return !address[length] || name_is_valid(site) ? site : NULL;
}

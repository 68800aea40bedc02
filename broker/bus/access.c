/* Commands flow one way and facts flow back. These rules hold the stack's own programs to that;
 * other users are kept out by the socket's mode. */
#include "broker/bus/broker.h"
#include "libcommon/bus/site.h"
#include "libcommon/bus/topic.h"
#include "libcommon/camera/protocol.h"
#include "libcommon/de/protocol.h"
#include "libcommon/geo/fence.h"
#include "libcommon/jobs/protocol.h"

char *access_sole_publisher(const char *topic)
{
	char site[NAME_SIZE];

	if (site_of_topic(topic, site) != topic)
		return xasprintf(SITE_PREFIX "%s", site);
	if (topic_matches("bus.>", topic))
		return xstrdup(BUS_BROKER);
	if (topic_matches(FENCE_TOPIC, topic) || topic_matches("vehicle.*.grant", topic) ||
	    topic_matches("vehicle.*.stop", topic) || topic_matches("arbiter.beat", topic))
		return xstrdup("jobd");
	if (topic_matches("vehicle.*.detections", topic))
		return xstrdup(CAMERAD);
	if (topic_matches("vehicle.*.telemetry", topic) ||
	    topic_matches("vehicle.*.status", topic)) {
		const char *vehicle = strchr(topic, '.') + 1;

		return xasprintf("link.%.*s", (int)strcspn(vehicle, "."), vehicle);
	}
	return NULL;
}

bool access_stands_in(const struct peer *peer)
{
	return strcmp(peer->class_name, SITE_CLASS) == 0;
}

bool access_may_ask(const struct peer *asker, const char *to, const struct peer *server,
		    const char *verb)
{
	/* What comes in on a module port has no authentication. */
	if (strcmp(asker->class_name, DE_PORT_CLASS) == 0)
		return false;

	bool to_link =
		topic_matches("link.>", to) || (server && strcmp(server->class_name, "link") == 0);
	bool reserved = strcmp(verb, "command") == 0 || strcmp(verb, LINK_VERB_DRIVER) == 0;

	return !to_link || !reserved || strcmp(asker->name, "jobd") == 0;
}

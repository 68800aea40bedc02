/* The verb that prints a link to the command center. */
#include "fleetd/ctl/verbs.h"

#include <stdlib.h>

static void print_link(const json_t *link)
{
	puts(json_get_text(link, "url"));
}

int ctl_web(struct ctl *ctl)
{
	struct fleet_location location;
	struct error error;

	ctl_parse(ctl, NULL);

	json_t *link = ctl_send(ctl, HTTP_POST, NULL, "/me/login");
	char *code = http_escape(json_get_text(link, "code"));

	if (!fleet_client_locate(ctl->api, &location, &error))
		ctl_fail(EXIT_UNREACHABLE, "%s", error.text);
	json_object_set_new(link, "url", json_sprintf("%s/#login=%s", location.url, code));
	fleet_location_free(&location);
	free(code);
	ctl_show(ctl, link, print_link);
	return EXIT_SUCCESS;
}

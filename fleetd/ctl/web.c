/* The verb that prints a link to the command center. */
#include "fleetd/ctl/verbs.h"

#include <stdlib.h>

static void print_link(const json_t *link)
{
	puts(json_get_text(link, "url"));
}

int ctl_web(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);

	json_t *link = ctl_send(ctl, HTTP_POST, NULL, "/me/login");
	char *code = http_escape(json_get_text(link, "code")),
	     *path = xasprintf("/#login=%s", code);

	json_object_set_new(link, "url", ctl_url(ctl, path));
	free(path);
	free(code);
	ctl_show(ctl, link, print_link);
	return EXIT_SUCCESS;
}

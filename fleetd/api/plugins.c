/* The list of plugins, and their announcements. */
#include "fleetd/plugins/plugins.h"

#include "fleetd/api/routes.h"
#include "libcommon/base/params.h"

void api_plugins(struct http_request *request, void *context)
{
	const struct fleetd *fleetd = context;

	http_reply_json(request, 200, plugins_describe(fleetd->plugins));
}

void api_announce_service(struct http_request *request, void *context)
{
	static const struct param table[] = {
		{ .name = "url", .type = PARAM_TEXT, .required = true, .min = 1, .max = 250 },
		{ 0 },
	};
	const struct fleetd *fleetd = context;
	struct plugin *plugin = plugins_find(fleetd->plugins, auth_caller(request)->plugin);
	const json_t *body = http_checked_body(request, table);
	struct error error;

	if (!body)
		return;
	if (!plugin)
		http_reply_error(request, 404, "this token's plugin has no manifest");
	/* A loopback address means fleetd's machine. If a remote plugin could announce one, it
	 * could reach local services through the proxy. */
	else if (!json_object_get(plugin->manifest, "service_url") &&
		 !http_request_is_local(request))
		http_reply_error(request, 403,
				 "a plugin on another machine needs a service_url in its manifest");
	else if (!plugin_announce(plugin, json_get_text(body, "url"), &error))
		http_reply_error(request, 422, "%s", error.text);
	else
		http_reply_json(request, 200,
				json_pack("{ss ss}", "plugin", plugin->id, "public_key",
					  plugins_public_key(fleetd->plugins)));
}

#include "plugins/sdk/api.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct pooled {
	struct fleet_client *client;
	bool busy;
	struct pooled *next;
};

struct plugin_api {
	const struct fleet_access *access;
	pthread_mutex_t lock;
	struct pooled *pool;
	bool aborted;
};

static struct pooled *pooled_new(const struct plugin_api *api)
{
	struct pooled *pooled = NEW(struct pooled);

	pooled->client = fleet_client_new(api->access);
	if (api->aborted)
		fleet_client_abort(pooled->client);
	return pooled;
}

struct plugin_api *plugin_api_new(const struct fleet_access *access)
{
	struct plugin_api *api = NEW(struct plugin_api);

	api->access = access;
	api->pool = pooled_new(api);
	pthread_mutex_init(&api->lock, NULL);
	return api;
}

void plugin_api_free(struct plugin_api *api)
{
	for (struct pooled *each = api->pool, *next; each; each = next) {
		next = each->next;
		fleet_client_free(each->client);
		free(each);
	}
	pthread_mutex_destroy(&api->lock);
	free(api);
}

bool plugin_api_call(struct plugin_api *api, const struct fleet_request *request,
		     struct fleet_reply *reply)
{
	struct pooled *pooled;

	pthread_mutex_lock(&api->lock);
	for (pooled = api->pool; pooled->busy; pooled = pooled->next)
		if (!pooled->next)
			pooled->next = pooled_new(api);
	pooled->busy = true;
	pthread_mutex_unlock(&api->lock);

	bool ok = fleet_client_call(pooled->client, request, reply);

	pthread_mutex_lock(&api->lock);
	pooled->busy = false;
	pthread_mutex_unlock(&api->lock);
	return ok;
}

const struct fleet_client *plugin_api_locator(const struct plugin_api *api)
{
	return api->pool->client;
}

enum http_method plugin_api_method(const char *name)
{
	static const enum http_method methods[] = { HTTP_GET, HTTP_POST, HTTP_PUT, HTTP_DELETE,
						    HTTP_PATCH };

	for (size_t i = 0; i < ARRAY_LEN(methods); i++)
		if (strcmp(http_method_name(methods[i]), name) == 0)
			return methods[i];
	return 0;
}

void plugin_api_abort(struct plugin_api *api)
{
	pthread_mutex_lock(&api->lock);
	api->aborted = true;
	for (struct pooled *each = api->pool; each; each = each->next)
		fleet_client_abort(each->client);
	pthread_mutex_unlock(&api->lock);
}

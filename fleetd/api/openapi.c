/* Builds the OpenAPI description from its JSON files and the route table. */
#include "fleetd/api/openapi.h"

#include "fleetd/api/routes.h"
#include "libcommon/base/file.h"
#include "libcommon/daemon/flags.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 20 };

struct source {
	json_t *routes, *schemas;
	struct error *error;
	bool failed;
};

static json_t *schema_of_type(struct source *source, const char *name)
{
	static const char *const types[] = { "string", "number", "integer", "boolean",
					     "object", "array",	 "null",    NULL };

	if (strcmp(name, "any") == 0)
		return json_object();
	if (text_index(types, name) >= 0)
		return json_pack("{ss}", "type", name);
	if (!json_object_get(source->schemas, name))
		source->failed = !FAIL(source->error, "no schema is named '%s'", name);
	return json_pack("{ss+}", "$ref", "#/components/schemas/", name);
}

static json_t *schema_of_text(struct source *source, const char *text)
{
	size_t length = strcspn(text, "[? ");
	char name[64];

	TEXT_SET(name, "%.*s", (int)length, text);

	json_t *schema = schema_of_type(source, name);

	for (text += length; *text && *text != ' '; text++)
		if (*text == '[')
			schema = json_pack("{ss so}", "type", "array", "items", schema);
		else if (*text == '?')
			schema = json_pack("{s[o{ss}]}", "anyOf", schema, "type", "null");
	if (*text)
		json_object_set_new(schema, "description", json_string(text + 1));
	return schema;
}

static json_t *schema_of(struct source *source, json_t *given)
{
	static const char *const single[] = { "items", "additionalProperties", NULL };
	static const char *const lists[] = { "anyOf", "oneOf", "allOf", "prefixItems", NULL };

	if (json_is_string(given))
		return schema_of_text(source, json_string_value(given));

	json_t *schema = json_deep_copy(given), *member, *inner;
	json_t *properties = json_object_get(schema, "properties");
	const char *key;
	size_t i;

	json_object_foreach(schema, key, member) {
		if (text_index(lists, key) >= 0)
			json_array_foreach(member, i, inner)
				json_array_set_new(member, i, schema_of(source, inner));
		else if (text_index(single, key) >= 0)
			json_object_set_new(schema, key, schema_of(source, member));
	}
	json_object_foreach(properties, key, member)
		json_object_set_new(properties, key, schema_of(source, member));
	if (properties && !json_object_get(schema, "type"))
		json_object_set_new(schema, "type", json_string("object"));
	return schema;
}

/* Takes over `schema`. */
static json_t *content_of(const char *media_type, json_t *schema)
{
	return json_pack("{s{so*}}", *media_type ? media_type : HTTP_JSON, "schema", schema);
}

static void add_refusal(struct source *source, json_t *responses, const char *status,
			const char *cause)
{
	json_object_set_new(responses, status,
			    json_pack("{ss so}", "description", cause, "content",
				      content_of("", schema_of_type(source, "Refusal"))));
}

static json_t *responses_of(struct source *source, json_t *entry, int access)
{
	json_t *reply = schema_of(source, json_object_get(entry, "reply"));
	json_t *responses = json_pack("{s{ss so}}", "200", "description", "Done.", "content",
				      content_of(json_get_text(entry, "reply_type"), reply));
	const char *status;
	json_t *cause;

	if (access != ACCESS_PUBLIC)
		add_refusal(source, responses, "401", "No token, or a bad one.");
	if (access != ACCESS_PUBLIC && (access & ACCESS_VIEWER) != ACCESS_VIEWER)
		add_refusal(source, responses, "403", "Not for this role.");
	json_object_foreach(json_object_get(entry, "errors"), status, cause)
		add_refusal(source, responses, status, json_string_value(cause));
	return responses;
}

static void add_parameters(struct source *source, json_t *list, const char *place, json_t *given)
{
	const char *name;
	json_t *schema;

	json_object_foreach(given, name, schema)
		json_array_append_new(list, json_pack("{ss ss so}", "name", name, "in", place,
						      "schema", schema_of(source, schema)));
}

static json_t *parameters_of(struct source *source, const char *path, json_t *entry)
{
	json_t *list = json_array();

	for (const char *open = strchr(path, '{'); open; open = strchr(open + 1, '{'))
		json_array_append_new(list,
				      json_pack("{ss% ss sb s{ss}}", "name", open + 1,
						strcspn(open + 1, "}"), "in", "path", "required",
						true, "schema", "type", "string"));
	add_parameters(source, list, "query", json_object_get(entry, "query"));
	add_parameters(source, list, "header", json_object_get(entry, "headers"));
	return list;
}

static json_t *roles_of(int access)
{
	json_t *roles = json_array();

	for (int role = 0; caller_role_names[role]; role++)
		if (access & 1 << role)
			json_array_append_new(roles, json_string(caller_role_names[role]));
	return roles;
}

/* "GET /api/v1/jobs/{id}" becomes get_api_v1_jobs_id. */
static json_t *id_of(const char *key)
{
	char id[128];
	size_t length = 0;

	for (; *key && length < sizeof(id); key++)
		if (isalnum((unsigned char)*key))
			id[length++] = (char)tolower((unsigned char)*key);
		else if (*key == '/')
			id[length++] = '_';
	return json_stringn(id, length);
}

static json_t *operation_of(struct source *source, const char *key, json_t *entry, int access)
{
	json_t *body = schema_of(source, json_object_get(entry, "body"));
	json_t *operation = json_pack("{so sO* sO* so so}", "operationId", id_of(key), "summary",
				      json_object_get(entry, "summary"), "description",
				      json_object_get(entry, "description"), "parameters",
				      parameters_of(source, key, entry), "responses",
				      responses_of(source, entry, access));

	if (access != ACCESS_PUBLIC && !strstr(key, "{plugin}") &&
	    (access & ACCESS_BY_SITE || strstr(key, "{drone}"))) {
		json_t *site = json_pack("{ss}", "site", "Name Keeps to this site.");

		add_parameters(source, json_object_get(operation, "parameters"), "query", site);
		json_decref(site);
	}
	if (body)
		json_object_set_new(operation, "requestBody",
				    json_pack("{so}", "content",
					      content_of(json_get_text(entry, "body_type"), body)));
	if (access == ACCESS_PUBLIC)
		json_object_set_new(operation, "security", json_array());
	else
		json_object_set_new(operation, "x-roles", roles_of(access));
	return operation;
}

static bool add_route(struct source *source, json_t *paths, const char *key, json_t *entry,
		      const struct http_route *route)
{
	size_t length = strcspn(key, " ");
	const char *path = key + length + !!key[length];
	unsigned method = HTTP_PATCH;
	char name[8];

	TEXT_SET(name, "%.*s", (int)length, key);
	while (method && !(method & HTTP_ANY && strcmp(http_method_name(method), name) == 0))
		method >>= 1;
	while (route->path && !(route->methods & method && http_route_matches(route, path)))
		route++;
	if (!route->path)
		return FAIL(source->error, "'%s' is described, but is no route", key);
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (!json_object_get(paths, path))
		json_object_set_new(paths, path, json_object());
	json_object_set_new(json_object_get(paths, path), name,
			    operation_of(source, key, entry, route->access));
	return true;
}

static bool merge(json_t *all, json_t *more, struct error *error)
{
	const char *key;
	json_t *value;

	json_object_foreach(more, key, value) {
		if (json_object_get(all, key))
			return FAIL(error, "'%s' is described twice", key);
		json_object_set(all, key, value);
	}
	return true;
}

static bool read_files(struct source *source, const char *folder)
{
	char *pattern = xasprintf("%s/*.json", folder);
	glob_t found = { 0 };
	bool ok = glob(pattern, 0, NULL, &found) == 0 ||
		  FAIL(source->error, "nothing matches %s", pattern);

	for (size_t i = 0; ok && i < found.gl_pathc; i++) {
		json_t *file = json_parse_file(found.gl_pathv[i], MAX_FILE_BYTES, source->error);

		ok = file &&
		     merge(source->routes, json_object_get(file, "routes"), source->error) &&
		     merge(source->schemas, json_object_get(file, "schemas"), source->error);
		json_decref(file);
	}
	globfree(&found);
	free(pattern);
	return ok;
}

json_t *openapi_describe(const char *folder, const struct http_route *routes, struct error *error)
{
	struct source source = { json_object(), json_object(), .error = error };
	json_t *paths = json_object(), *schemas = json_object(), *entry;
	const char *key;
	bool ok = read_files(&source, folder);

	json_object_foreach(source.routes, key, entry)
		ok = ok && add_route(&source, paths, key, entry, routes);
	json_object_foreach(source.schemas, key, entry)
		json_object_set_new(schemas, key, schema_of(&source, entry));
	json_decref(source.routes);
	json_decref(source.schemas);

	json_t *description =
		json_pack("{ss s{ss ss} s[{s[]}] so s{so s{s{ss ss}}}}", "openapi", "3.1.0", "info",
			  "title", "Muster fleet API", "version", muster_version, "security",
			  "token", "paths", paths, "components", "schemas", schemas,
			  "securitySchemes", "token", "type", "http", "scheme", "bearer");

	if (ok && !source.failed)
		return description;
	json_decref(description);
	return NULL;
}

/* Made once, since it takes milliseconds of a loop that carries commands. */
void api_openapi(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	struct error error;

	if (!fleetd->openapi) {
		char *folder = file_shared_path("fleetd/api/openapi");
		json_t *description = openapi_describe(folder, api_routes, &error);

		free(folder);
		if (!description) {
			http_reply_error(request, 500, "%s", error.text);
			return;
		}
		fleetd->openapi = http_blob_of_json(description);
		json_decref(description);
	}
	http_reply_blob(request, 200, HTTP_JSON, fleetd->openapi);
}

/* The OpenAPI description, put together from the files in fleetd/api/openapi/.
 *
 * A file has `routes`, keyed by "METHOD /full/path", and `schemas`, keyed by a name that all files
 * share. A route has a `summary` and a `reply`, and where it applies a `description`, `query` and
 * `headers` (name to schema), a `body`, `errors` (status to cause), and `body_type` or `reply_type`
 * (a media type other than JSON's). Path parameters, roles, 401 and 403 come from the route table.
 *
 * A schema is JSON Schema, in which `properties` implies an object, or a string that stands for
 * one: a JSON type, `any` or a schema's name; then `[]` for a list and `?` if it may be null; then,
 * after a space, its description. */
#pragma once

#include "libcommon/http/server.h"

/* NULL if a file is unreadable, says something twice, names no schema or describes no route. */
json_t *openapi_describe(const char *folder, const struct http_route *routes, struct error *error);

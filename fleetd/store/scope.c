#include "fleetd/store/scope.h"

#include <string.h>

static const char *next_name(const char *scope)
{
	scope += strcspn(scope, ",");
	return *scope ? scope + 1 : scope;
}

static bool lists(const char *scope, const char *name, size_t length)
{
	for (; *scope; scope = next_name(scope))
		if (strcspn(scope, ",") == length && strncmp(scope, name, length) == 0)
			return true;
	return false;
}

bool scope_has(const char *scope, const char *site)
{
	const char *name = *site ? site : SITE_LOCAL;

	return !*scope || lists(scope, name, strlen(name));
}

bool scope_covers(const char *scope, const char *other)
{
	if (!*scope || !*other)
		return !*scope;
	for (; *other; other = next_name(other))
		if (!lists(scope, other, strcspn(other, ",")))
			return false;
	return true;
}

bool scope_from_json(const json_t *list, char out[SCOPE_SIZE], struct error *error)
{
	out[0] = '\0';
	if (!list || json_is_null(list))
		return true;
	if (!json_array_size(list) || json_array_size(list) > SCOPE_MAX_SITES)
		return FAIL(error, "sites must list 1 to %d names, or be null for every site",
			    SCOPE_MAX_SITES);
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *name = json_string_value(json_array_get(list, i));
		size_t used = strlen(out);

		if (!name || !name_is_valid(name))
			return FAIL(error, "site %zu must be " NAME_RULE, i + 1);
		if (!lists(out, name, strlen(name)))
			text_format(out + used, SCOPE_SIZE - used, "%s%s", used ? "," : "", name);
	}
	return true;
}

json_t *scope_to_json(const char *scope)
{
	json_t *list = *scope ? json_array() : NULL;

	for (; *scope; scope = next_name(scope))
		json_array_append_new(list, json_stringn(scope, strcspn(scope, ",")));
	return list;
}

/* Reads and checks plugin manifests. */
#include "fleetd/plugins/manifest.h"

#include "fleetd/store/tokens.h"
#include "libcommon/base/params.h"
#include "libcommon/daemon/log.h"
#include "libcommon/http/http.h"
#include "libcommon/vehicle/command.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MANIFEST_MAX_BYTES = 64 << 10, MAX_IGNORED = 16 };

static const struct param members[] = {
	{ .name = "id", .type = PARAM_TEXT, .required = true },
	{ .name = "name", .type = PARAM_TEXT, .max = 100 },
	{ .name = "operator", .type = PARAM_TEXT },
	{ .name = "version", .type = PARAM_TEXT, .max = 40 },
	{ .name = "description", .type = PARAM_TEXT, .max = 1000 },
	{ .name = "onboard_mode", .type = PARAM_TEXT, .max = NAME_SIZE - 1 },
	{ .name = "ui", .type = PARAM_TEXT, .max = 200 },
	{ .name = "service_url", .type = PARAM_TEXT, .max = 250 },
	{ .name = "webhook", .type = PARAM_BOOL },
	{ .name = "needs_service", .type = PARAM_BOOL },
	{ .name = "sites", .type = PARAM_ARRAY },
	{ .name = "needs", .type = PARAM_ARRAY, .max = COMMAND_PUBLIC_KINDS },
	{ .name = "args", .type = PARAM_OBJECT },
	{ 0 },
};

static bool check_needs(const json_t *needs, struct error *error)
{
	for (size_t i = 0; i < json_array_size(needs); i++) {
		const char *name = json_string_value(json_array_get(needs, i));
		int kind = text_index(command_names, name);

		if (!name)
			return FAIL(error, "needs must list the names of commands");
		if (kind < 0 || kind >= COMMAND_PUBLIC_KINDS)
			return FAIL(error, "needs: no such command: '%s'", name);
	}
	return true;
}

static bool check_args(json_t *args, struct error *error)
{
	const char *name;
	json_t *argument;

	json_object_foreach(args, name, argument)
		if (!*json_get_text(argument, "type"))
			return FAIL(error, "args: %.40s must be an object with a type", name);
	return true;
}

static bool check_values(const json_t *manifest, struct error *error)
{
	const char *operator_name = json_get_text(manifest, "operator");
	const char *service = json_get_text(manifest, "service_url");
	const char *ui = json_get_text(manifest, "ui");
	const char *mode = json_get_text(manifest, "onboard_mode");
	struct http_url url;
	char sites[SCOPE_SIZE];

	if (!name_is_valid(json_get_text(manifest, "id")))
		return FAIL(error, "id must be " NAME_RULE);
	if (!name_is_valid(operator_name))
		return FAIL(error, "operator must be " NAME_RULE);
	if (operator_name_is_reserved(operator_name))
		return FAIL(error, "the operator name '%s' is reserved", operator_name);
	if (*mode && !mode_name_is_valid(mode))
		return FAIL(error, "onboard_mode must be " MODE_NAME_RULE);
	if (*ui && *ui != '/' && strncmp(ui, "builtin:", 8) != 0)
		return FAIL(error, "ui must start with / or builtin:");
	if (*service && !http_url_parse(service, &url, error))
		return FAIL(error, "service_url: %s", error->text);
	return check_needs(json_object_get(manifest, "needs"), error) &&
	       check_args(json_object_get(manifest, "args"), error) &&
	       scope_from_json(json_object_get(manifest, "sites"), sites, error);
}

json_t *manifest_check(const json_t *given, struct error *error)
{
	json_t *manifest = params_check(members, given, PARAMS_IGNORE_UNKNOWN, error);

	if (!manifest)
		return NULL;
	for (const struct param *member = members; member->name; member++)
		if (member->type == PARAM_TEXT && !*json_get_text(manifest, member->name))
			json_object_del(manifest, member->name);

	const char *id = json_get_text(manifest, "id");

	json_object_update_missing_new(manifest, json_pack("{ss ss}", "name", id, "operator", id));
	if (check_values(manifest, error))
		return manifest;
	json_decref(manifest);
	return NULL;
}

json_t *manifest_ignored(const json_t *given)
{
	json_t *ignored = must(json_array()), *value;
	const char *key;

	json_object_foreach((json_t *)given, key, value)
		if (!params_declares(members, key) && json_array_size(ignored) < MAX_IGNORED)
			json_array_append_new(ignored, json_string(key));
	return ignored;
}

static void warn_of_ignored(const char *path, const json_t *given)
{
	json_t *ignored = manifest_ignored(given), *name;
	size_t i;

	json_array_foreach(ignored, i, name)
		log_warning("%s: '%.40s' is no known member, and has no effect", path,
			    json_string_value(name));
	json_decref(ignored);
}

static bool is_new(const json_t *manifest, json_t *known, struct error *error)
{
	const char *operator_name = json_get_text(manifest, "operator");
	const char *id;
	json_t *other;

	json_object_foreach(known, id, other) {
		if (strcmp(id, json_get_text(manifest, "id")) == 0)
			return FAIL(error, "another plugin has the id '%s'", id);
		if (strcmp(json_get_text(other, "operator"), operator_name) == 0)
			return FAIL(error, "the plugin %s has the operator '%s'", id,
				    operator_name);
	}
	return true;
}

static bool read_one(const char *path, json_t *known, struct error *error)
{
	json_t *given = json_parse_file(path, MANIFEST_MAX_BYTES, error);

	if (!given)
		return false;
	warn_of_ignored(path, given);

	json_t *manifest = manifest_check(given, error);
	bool ok = manifest && is_new(manifest, known, error);

	if (ok)
		json_object_set(known, json_get_text(manifest, "id"), manifest);
	else
		error_set(error, "%s: %s", path, error->text);
	json_decref(manifest);
	json_decref(given);
	return ok;
}

json_t *manifest_read_all(const char *folder, size_t *faults)
{
	json_t *known = must(json_object());
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, alphasort);

	*faults = count < 0;
	if (count < 0)
		log_error("cannot read the plugin folder %s: %s", folder, strerror(errno));
	for (int i = 0; i < count; i++) {
		char *path = xasprintf("%s/%s/" MANIFEST_FILE, folder, entries[i]->d_name);
		bool absent = access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
		struct error error;

		if (entries[i]->d_name[0] != '.' && !absent && !read_one(path, known, &error)) {
			log_error("left out a plugin: %s", error.text);
			++*faults;
		}
		free(path);
		free(entries[i]);
	}
	free(entries);
	return known;
}

json_t *manifest_stamps(const char *folder)
{
	json_t *stamps = must(json_array());
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		char *path = xasprintf("%s/%s/" MANIFEST_FILE, folder, entries[i]->d_name);
		struct stat file;

		if (stat(path, &file) == 0)
			json_array_append_new(stamps, json_pack("[IIII]", (json_int_t)file.st_ino,
								(json_int_t)file.st_size,
								(json_int_t)file.st_ctim.tv_sec,
								(json_int_t)file.st_ctim.tv_nsec));
		free(path);
		free(entries[i]);
	}
	free(entries);
	return stamps;
}

/* Reads de_comm's configuration and state files, and writes the state. */
#include "libcommon/de/config.h"

#include "libcommon/base/file.h"
#include "libcommon/base/params.h"
#include "libcommon/daemon/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE = 1 << 20, MAX_NAME = 127, MAX_WARNINGS = 20 };

static const struct param setting_table[] = {
	{ .name = "module_id", PARAM_TEXT, .max = MAX_NAME },
	{ .name = "unit_type", PARAM_TEXT },
	{ .name = "s2s_udp_listening_ip", PARAM_TEXT, .max = 255 },
	{ .name = "s2s_udp_listening_port", PARAM_INTEGER, .max = UINT16_MAX },
	{ .name = "s2s_udp_packet_size", PARAM_INTEGER, .min = DE_MIN_CHUNK, .max = DE_MAX_CHUNK },
	{ .name = "use_unix_socket", PARAM_BOOL },
	{ .name = "auth_ip", PARAM_TEXT, .max = 255 },
	{ .name = "auth_port", PARAM_INTEGER, .max = UINT16_MAX },
	{ .name = "auth_verify_ssl", PARAM_BOOL },
	{ .name = "root_certificate_path", PARAM_TEXT },
	{ .name = "userName", PARAM_TEXT },
	{ .name = "accessCode", PARAM_TEXT },
	{ .name = "unitID", PARAM_TEXT },
	{ .name = "unitDescription", PARAM_TEXT },
	{ .name = "groupID", PARAM_TEXT, .max = MAX_NAME },
	{ .name = "location", PARAM_OBJECT },
	{ .name = "baselocation", PARAM_OBJECT },
	{ .name = "ping_server_rate_in_ms", PARAM_INTEGER, .max = INT32_MAX },
	{ .name = "max_allowed_ping_delay_in_ms", PARAM_INTEGER, .max = INT32_MAX },
	{ .name = "max_offline_count", PARAM_INTEGER },
	{ .name = "use_local_comm_server", PARAM_BOOL },
	{ .name = "local_comm_server_ip", PARAM_TEXT, .max = 255 },
	{ .name = "local_comm_server_port", PARAM_INTEGER, .max = UINT16_MAX },
	{ .name = "logger_enabled", PARAM_BOOL },
	{ .name = "logger_debug", PARAM_BOOL },
	{ .name = "led_pins_enabled", PARAM_BOOL },
	{ .name = "buzzer_pins_enabled", PARAM_BOOL },
	{ 0 },
};

static const struct param state_table[] = {
	{ .name = "party_id", PARAM_TEXT, .max = MAX_NAME },
	{ .name = "module_key", PARAM_TEXT, .max = MAX_NAME },
	{ .name = "unitID", PARAM_TEXT },
	{ .name = "unitDescription", PARAM_TEXT },
	{ 0 },
};

static int line_of(const char *text, const char *at)
{
	int line = 1;

	for (; text < at; text++)
		line += *text == '\n';
	return line;
}

/* Turns comments into spaces, so that lines keep their numbers. */
static bool blank_comments(char *text, struct error *error)
{
	bool quoted = false;

	for (char *at = text; *at; at++) {
		if (quoted && *at == '\\' && at[1]) {
			at++;
		} else if (*at == '"') {
			quoted = !quoted;
		} else if (!quoted && *at == '/' && (at[1] == '/' || at[1] == '*')) {
			const char *last =
				at[1] == '/' ? at + strcspn(at, "\r\n") : strstr(at + 2, "*/");

			if (!last)
				return FAIL(error, "line %d: this comment is never closed",
					    line_of(text, at));
			for (last += at[1] == '*' ? 2 : 0; at < last; at++)
				*at = *at == '\n' ? '\n' : ' ';
			at--;
		}
	}
	return true;
}

/* de_comm writes null into a new state file, and takes the last of a repeated key. */
static json_t *parse(const char *path, char *text, size_t length, struct error *error)
{
	json_error_t cause;

	if (strlen(text) != length) {
		error_set(error, "it is not UTF-8 text");
		return NULL;
	}
	if (!blank_comments(text, error))
		return NULL;
	if (!text[strspn(text, " \t\r\n")]) {
		error_set(error, "it is empty; restore it, or write {} to start afresh");
		return NULL;
	}

	json_t *value = json_loads(text, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &cause);

	if (!value && json_error_code(&cause) == json_error_duplicate_key) {
		log_warning("%s: line %d: %s; the last one counts", path, cause.line, cause.text);
		value = json_loads(text, 0, &cause);
	}
	if (json_is_null(value) || json_is_object(value))
		return json_is_null(value) ? json_object() : value;
	/* jansson quotes the text near the fault, which may be the access code. */
	if (value)
		error_set(error, "expected a JSON object");
	else
		error_set(error, "line %d, column %d: %.*s", cause.line, cause.column,
			  (int)((strstr(cause.text, " near '") ?: strchr(cause.text, 0)) -
				cause.text),
			  cause.text);
	json_decref(value);
	return NULL;
}

static int line_of_key(const char *text, const char *key)
{
	char *quoted = xasprintf("\"%s\"", key);
	int line = line_of(text, strcasestr(text, quoted) ?: text);

	free(quoted);
	return line;
}

/* Other texts are names and secrets, which must stay as de_comm reads them. */
static void trim_address(json_t *address)
{
	char *text = xstrdup(json_string_value(address) ?: "");

	json_string_set(address, text_trim(text));
	free(text);
}

/* Gives one member its proper type. */
static bool tidy(json_t *object, const struct param *param, struct error *error)
{
	const struct param table[] = { *param, { 0 } };
	const json_t *given = params_member(object, param->name);
	json_t *checked = param->type == PARAM_TEXT && json_is_integer(given)
				  ? json_pack("{so}", param->name,
					      json_sprintf("%lld", json_integer_value(given)))
				  : params_check(table, object, PARAMS_IGNORE_UNKNOWN, error);

	if (!checked)
		return false;
	for (void *at = json_object_iter(object), *next; at; at = next) {
		next = json_object_iter_next(object, at);
		if (strcasecmp(json_object_iter_key(at), param->name) == 0)
			json_object_del(object, json_object_iter_key(at));
	}
	if (strstr(param->name, "_ip") && json_object_get(checked, param->name))
		trim_address(json_object_get(checked, param->name));
	json_object_update_new(object, checked);
	return true;
}

static void warn_of_unknown_keys(const char *path, const char *text, json_t *object)
{
	size_t unknown = 0;

	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
		const char *key = json_object_iter_key(at);
		const struct param *param = setting_table;

		while (param->name && strcasecmp(param->name, key) != 0)
			param++;
		if (!param->name && unknown++ < MAX_WARNINGS)
			log_warning("%s: line %d: %s is no known setting, and has no effect", path,
				    line_of_key(text, key), key);
	}
	if (unknown > MAX_WARNINGS)
		log_warning("%s: %zu more are no known settings", path, unknown - MAX_WARNINGS);
}

static json_t *read_file(const char *path, const struct param *table, struct error *error)
{
	size_t length;
	char *text = file_read_text(path, MAX_FILE, &length, error);

	if (!text)
		return NULL;

	json_t *object = parse(path, text, length, error);

	if (object && table == setting_table)
		warn_of_unknown_keys(path, text, object);
	for (const struct param *param = table; object && param->name; param++) {
		if (tidy(object, param, error))
			continue;
		error_set(error, "line %d: %s", line_of_key(text, param->name), error->text);
		json_decref(object);
		object = NULL;
	}
	if (!object)
		error_set(error, "%s: %s", path, error->text);
	free(text);
	return object;
}

bool de_config_read(struct de_config *config, const char *path, const char *state_path,
		    struct error *error)
{
	*config = (struct de_config){ 0 };
	config->settings = path ? read_file(path, setting_table, error) : json_object();
	if (!config->settings)
		return false;
	if (state_path || path)
		config->state_path =
			state_path ? xstrdup(state_path) : file_beside(path, DE_STATE_FILE);
	if (!config->state_path || (access(config->state_path, F_OK) != 0 && errno == ENOENT))
		config->state = json_object();
	else
		config->state = read_file(config->state_path, state_table, error);
	if (!config->state)
		de_config_free(config);
	return config->state;
}

void de_config_free(struct de_config *config)
{
	json_decref(config->settings);
	json_decref(config->state);
	free(config->state_path);
	*config = (struct de_config){ 0 };
}

const char *de_config_text(const struct de_config *config, const char *key, const char *fallback)
{
	const char *stored = json_get_text(config->state, key);
	const char *set = json_get_text(config->settings, key);

	return *stored ? stored : *set ? set : fallback;
}

bool de_config_save_state(const struct de_config *config, struct error *error)
{
	if (!config->state_path)
		return FAIL(error, "there is no state file");

	char *text = json_to_text(config->state);
	bool saved = file_replace(config->state_path, text, strlen(text), error);

	free(text);
	return saved;
}

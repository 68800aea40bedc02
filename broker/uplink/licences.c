/* Asks the authenticator about each module's serial, one at a time. A module is barred only if the
 * authenticator refuses it, never because the authenticator is unreachable or fails. */
#include "broker/uplink/parts.h"
#include "libcommon/http/http.h"

#include <stdlib.h>

enum { MAX_VERDICTS = 128, RETRY_MS = 30000 };

/* The authenticator's codes for a failure of its own. */
enum { NO_DATABASE = 3, NO_SERVER = 5, UNKNOWN_SESSION = 7, OTHER_TROUBLE = 999 };

/* The index of the entry with the same serial and hardware type, or the size of the list. */
static size_t find(const json_t *list, const json_t *hardware)
{
	size_t at = 0;

	for (const json_t *entry; (entry = json_array_get(list, at)); at++)
		if (unit_text_is(json_get_text(entry, "serial"),
				 json_get_text(hardware, "serial")) &&
		    json_get_integer(entry, "hardware_type") ==
			    json_get_integer(hardware, "hardware_type"))
			break;
	return at;
}

static bool has(const json_t *list, const json_t *hardware)
{
	return find(list, hardware) < json_array_size(list);
}

/* Takes over `verdict`. */
static void record_verdict(struct unit *unit, json_t *verdict, bool verified)
{
	json_t *verdicts = unit->licences.verdicts, *to_recheck = unit->licences.to_recheck;

	json_object_set_new(verdict, "verified", json_boolean(verified));
	json_array_remove(to_recheck, find(to_recheck, verdict));
	json_array_remove(verdicts, find(verdicts, verdict));
	for (size_t i = json_array_size(verdicts);
	     i-- && json_array_size(verdicts) >= MAX_VERDICTS;)
		if (!has(unit->modules, json_array_get(verdicts, i)))
			json_array_remove(verdicts, i);
	json_array_append_new(verdicts, verdict);
	unit_publish(unit);
}

static void ask(struct unit *unit, const json_t *module)
{
	const char *serial = json_get_text(module, "serial");
	json_int_t type = json_get_integer(module, "hardware_type");
	json_t *verdict = must(json_pack("{ss sI}", "serial", serial, "hardware_type", type));

	if (!*serial) {
		record_verdict(unit, verdict, false);
		return;
	}

	char *session = http_escape(unit->line.session), *escaped = http_escape(serial);
	char *form = xasprintf("sid=%s&hi=%s&ht=%lld&scm=vh", session, escaped, type);

	unit->licences.asked = verdict;
	unit->actions->check_licence(unit->context, form);
	free(form);
	free(escaped);
	free(session);
}

void unit_licences_check(struct unit *unit)
{
	const struct unit_licences *licences = &unit->licences;

	if (!*unit->line.session || unit->now_ms < licences->retry_ms)
		return;
	for (size_t i = 0; !licences->asked && i < json_array_size(unit->modules); i++) {
		const json_t *module = json_array_get(unit->modules, i);

		if (json_get_bool(module, "alive") &&
		    json_is_string(json_object_get(module, "serial")) &&
		    (!has(licences->verdicts, module) || has(licences->to_recheck, module)))
			ask(unit, module);
	}
}

/* The account's owner may have registered the hardware since. */
void unit_licences_renew(struct unit *unit)
{
	struct unit_licences *licences = &unit->licences;

	json_array_clear(licences->to_recheck);
	for (size_t i = 0; i < json_array_size(licences->verdicts); i++)
		if (!json_get_bool(json_array_get(licences->verdicts, i), "verified"))
			json_array_append(licences->to_recheck,
					  json_array_get(licences->verdicts, i));
	licences->retry_ms = 0;
	unit_licences_check(unit);
}

void unit_take_licence(struct unit *unit, const json_t *reply, int64_t now_ms)
{
	json_t *verdict = unit->licences.asked;
	int64_t code = json_is_integer(json_object_get(reply, "e")) ? json_get_integer(reply, "e")
								    : OTHER_TROUBLE;

	unit->now_ms = now_ms;
	unit->licences.asked = NULL;
	if (code == NO_DATABASE || code == NO_SERVER || code == UNKNOWN_SESSION ||
	    code == OTHER_TROUBLE) {
		json_decref(verdict);
		unit->licences.retry_ms = now_ms + RETRY_MS;
		return;
	}
	record_verdict(unit, verdict, code == 0);
	unit_licences_check(unit);
}

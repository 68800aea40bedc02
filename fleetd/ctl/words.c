#include "fleetd/ctl/words.h"

#include "libcommon/base/clock.h"
#include "libcommon/bus/site.h"
#include "libcommon/jobs/protocol.h"
#include "libcommon/vehicle/telemetry.h"

#include <math.h>
#include <string.h>
#include <time.h>

struct words words_number(double value, int decimals, const char *unit)
{
	struct words words = { "-" };

	/* A value that rounds to zero has no sign. */
	if (fabs(value) * pow(10, decimals) <= 0.5)
		value = 0;
	if (isfinite(value))
		TEXT_SET(words.text, "%.*f%s", decimals, value, unit);
	return words;
}

struct words words_duration(double seconds)
{
	struct words words;

	if (!(seconds >= 60))
		return words_number(floor(seconds), 0, " s");
	if (seconds < 3600)
		TEXT_SET(words.text, "%.0f min %02.0f s", floor(seconds / 60),
			 floor(fmod(seconds, 60)));
	else
		TEXT_SET(words.text, "%.0f h %02.0f min", floor(seconds / 3600),
			 floor(fmod(seconds, 3600) / 60));
	return words;
}

struct words words_list(const json_t *list)
{
	struct words words = { "" };

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *word = json_string_value(json_array_get(list, i));
		size_t used = strlen(words.text);

		text_format(words.text + used, sizeof(words.text) - used, "%s%s", i ? ", " : "",
			    word ? word : "?");
	}
	return words;
}

const char *words_member(const json_t *object, const char *key)
{
	const char *text = json_get_text(object, key);

	return *text ? text : "-";
}

struct words words_address(const json_t *object)
{
	struct words words;

	site_address(json_get_text(object, "drone"), json_get_text(object, "site"), words.text);
	return words;
}

/* For DroneOS's sake the API calls every vehicle px4, a name that no account can have. */
const char *words_operator(const json_t *entry)
{
	return json_has_text(entry, "operator", "px4") ? OPERATOR_VEHICLE
						       : words_member(entry, "operator");
}

void words_print_message(const json_t *answer)
{
	screen_line(STYLE_PLAIN, "%s: %s", words_member(answer, "drone"),
		    words_member(answer, "message"));
}

void words_print_removed(const json_t *answer)
{
	screen_line(STYLE_PLAIN, "Removed %s.", words_member(answer, "removed"));
}

enum style words_age_style(double age_s)
{
	if (age_s * 1000 < AGE_FRESH_MS)
		return STYLE_GREEN;
	return age_s * 1000 < AGE_STALE_MS ? STYLE_AMBER : STYLE_RED;
}

struct words words_age(double age_s)
{
	struct words words = { "never" };

	if (words_age_style(age_s) != STYLE_RED)
		return words_number(floor(age_s * 10) / 10, 1, " s");
	if (!isnan(age_s))
		TEXT_SET(words.text, "stale %s", words_duration(age_s).text);
	return words;
}

double words_age_of(const json_t *view, const char *group)
{
	return json_get_number(json_object_get(view, "ages"), group);
}

static const char *styled(const char *word, enum style wanted, enum style *style)
{
	*style = wanted;
	return word;
}

const char *words_vehicle_state(const json_t *view, enum style *style)
{
	if (!json_get_bool(view, "online"))
		return styled("offline", STYLE_RED, style);
	if (json_get_bool(view, "failsafe"))
		return styled("FAILSAFE", STYLE_RED, style);
	if (json_is_false(json_object_get(view, "armed")))
		return styled("disarmed", STYLE_PLAIN, style);
	if (json_has_text(view, "landed_state", "AIRBORNE"))
		return styled("airborne", STYLE_BOLD, style);
	return styled(json_get_bool(view, "armed") ? "armed" : "unknown", STYLE_AMBER, style);
}

const char *words_job_state(const json_t *job, enum style *style)
{
	const char *result = json_get_text(job, "result");

	if (strcmp(result, "completed") == 0)
		return styled(result, STYLE_GREEN, style);
	if (*result)
		return styled(result, strcmp(result, "stopped") == 0 ? STYLE_AMBER : STYLE_RED,
			      style);
	if (json_get_bool(job, "stale"))
		return styled("unknown (jobd is away)", STYLE_RED, style);
	if (json_get_bool(job, "paused"))
		return styled("paused", STYLE_AMBER, style);
	return styled("running", STYLE_BOLD, style);
}

static double unix_time(const char *text)
{
	int64_t wall_ms;

	return clock_parse(text, &wall_ms) ? (double)wall_ms / 1000 : NAN;
}

struct words words_job_duration(const json_t *job)
{
	const char *ended = json_get_text(job, "ended");
	double end = *ended ? unix_time(ended) : (double)time(NULL);
	double seconds = end - unix_time(json_get_text(job, "started"));

	return words_duration(seconds < 0 ? NAN : seconds);
}

/* The activity log's entries for what the unit itself did or refused. They go to the arbiter one at
 * a time, and wait while it is away. Entries over the limit are only counted, and the count is
 * logged. */
#include "broker/uplink/parts.h"
#include "libcommon/base/clock.h"

enum { WINDOW_MS = 60000, ENTRIES_A_WINDOW = 20, MAX_WAITING = 100, RETRY_MS = 2000 };

static void send_first(struct unit *unit)
{
	struct unit_activity *activity = &unit->activity;
	json_t *entry = json_array_get(activity->waiting, 0);

	if (!entry || activity->sent || unit->now_ms < activity->retry_ms)
		return;
	activity->sent = true;
	unit->actions->record(unit->context, entry);
}

/* Takes over `args`. */
static void add(struct unit *unit, bool ok, const char *message, json_t *args)
{
	json_array_append_new(unit->activity.waiting,
			      json_pack("{ss sb so so sI}", "name", "cloud_request", "ok", ok,
					"message", json_foreign_text(message), "args", args,
					"time_ms", (json_int_t)clock_wall_ms()));
	send_first(unit);
}

static bool has_room(const struct unit *unit)
{
	return json_array_size(unit->activity.waiting) < MAX_WAITING;
}

void unit_record(struct unit *unit, const char *party, bool ok, const char *format, ...)
{
	/* Refusals and actions each have their own limit, so that no flood of refusals hides an
	 * action. */
	struct unit_share *share = &unit->activity.shares[ok];
	char text[512];
	va_list args;

	if (share->listed == ENTRIES_A_WINDOW || !has_room(unit)) {
		share->unlisted++;
		return;
	}
	share->listed++;
	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	add(unit, ok, text, json_pack("{so}", "party", json_foreign_text(party)));
}

void unit_count_refusal(struct unit *unit)
{
	unit->activity.shares[false].unlisted++;
}

static void close_window(struct unit *unit, bool ok)
{
	struct unit_share *share = &unit->activity.shares[ok];
	char text[80];

	share->listed = 0;
	if (!share->unlisted || !has_room(unit))
		return;
	TEXT_SET(text, "further requests that were %s: %lld", ok ? "carried out" : "refused",
		 (long long)share->unlisted);
	add(unit, ok, text, json_pack("{sI}", "count", (json_int_t)share->unlisted));
	share->unlisted = 0;
}

void unit_activity_tick(struct unit *unit)
{
	if (unit->now_ms >= unit->activity.window_ms) {
		unit->activity.window_ms = unit->now_ms + WINDOW_MS;
		close_window(unit, false);
		close_window(unit, true);
	}
	send_first(unit);
}

void unit_take_receipt(struct unit *unit, bool recorded)
{
	unit->activity.sent = false;
	if (recorded)
		json_array_remove(unit->activity.waiting, 0);
	else
		unit->activity.retry_ms = unit->now_ms + RETRY_MS;
	send_first(unit);
}

/* The autopilot's own messages. */
#include "broker/mavlink/driver/reports.h"

#include <ctype.h>
#include <string.h>

enum { CHUNK_WAIT_MS = 500, SPECIFIC_MS = 5000 };

static bool tells_why_not_armed(const char *text)
{
	return strncmp(text, "Arm: ", 5) == 0 || strncmp(text, "PreArm: ", 8) == 0 ||
	       strncmp(text, "Preflight", 9) == 0;
}

static void finish_text(struct mav_reports *reports, int64_t now_ms)
{
	const char *text = text_trim(reports->partial_text);

	/* PX4 follows the reason with a general "Arming denied". */
	bool knows_better = tells_why_not_armed(reports->complaint) &&
			    reported_within(reports->complaint_ms, now_ms, SPECIFIC_MS);

	if (*text && (tells_why_not_armed(text) ||
		      (reports->partial_severity <= MAV_SEVERITY_WARNING && !knows_better))) {
		TEXT_SET(reports->complaint, "%s", text);
		reports->complaint_ms = now_ms;
	}
	if (strstr(text, "GCS Failsafe") || strstr(text, "ground station lost"))
		reports->station_lost_ms = now_ms;
	if (*text && reports->on_text)
		reports->on_text(reports->text_context, reports->partial_severity, text, now_ms);
	reports->partial_text[0] = '\0';
	reports->partial_ms = 0;
}

/* The id is no guide: PX4's first long text has the id 0, which should mean a single chunk. */
void mav_texts_read(struct mav_reports *reports, const struct mav_statustext *chunk, int64_t now_ms)
{
	size_t length = strnlen(chunk->text, sizeof(chunk->text));

	if (reports->partial_ms && chunk->chunk_seq == 0)
		finish_text(reports, now_ms);

	size_t end = strlen(reports->partial_text);

	for (size_t i = 0; i < length && end + 1 < sizeof(reports->partial_text); i++)
		reports->partial_text[end++] =
			isprint((uint8_t)chunk->text[i]) ? chunk->text[i] : ' ';
	reports->partial_text[end] = '\0';
	reports->partial_severity = chunk->severity;
	reports->partial_ms = now_ms;
	if (length < sizeof(chunk->text))
		finish_text(reports, now_ms);
}

void mav_texts_flush(struct mav_reports *reports, int64_t now_ms)
{
	if (reports->partial_ms && now_ms - reports->partial_ms >= CHUNK_WAIT_MS)
		finish_text(reports, now_ms);
}

/* A detector's frames, one in each piece, cast onto the ground and tracked. */
#include "fleetd/camera/tracker.h"
#include "test/fuzz/fuzz.h"

#include <math.h>

static void take(struct tracker *tracker, const json_t *json, struct moment moment)
{
	const struct pose pose = { .point = { 47, 8 }, .height = 30, .heading = 45 };
	struct frame frame;
	struct error error = { "" };

	if (!frame_from_json(json, &MOUNT_DEFAULT, &frame, &error)) {
		fuzz_expect_reason(&error);
		return;
	}
	frame_locate(&frame, &pose);
	for (const struct object *each = frame.objects; each < frame.objects + frame.count; each++)
		ck_assert(!each->located || isfinite(each->ground.lat + each->ground.lon));
	tracker_take(tracker, &frame, moment);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct reader input = reader_of(data, size), piece;
	struct tracker tracker = { 0 };
	struct error error;

	for (int64_t now_ms = 10000; fuzz_next_piece(&input, &piece); now_ms += 300) {
		json_t *json = json_parse(piece.at, piece.left, &error);
		const struct moment moment = { now_ms, now_ms };

		take(&tracker, json, moment);
		tracker_expire(&tracker, moment);
		json_decref(json);
	}
	tracker_clear(&tracker);
}

/* A geofence. One that is accepted must read back from its own JSON, as every link has to. */
#include "libcommon/geo/fence.h"
#include "test/fuzz/fuzz.h"

static void expect_round_trip(const struct fence *fence)
{
	static struct fence again;
	struct error error;
	json_t *json = fence_to_json(fence);
	char *text = json_to_text(json);
	json_t *heard = json_parse(text, strlen(text), &error);

	ck_assert_msg(heard && fence_from_json(heard, &again, &error), "%s in %s", error.text,
		      text);
	ck_assert(again.set == fence->set && again.exclusion_count == fence->exclusion_count);
	json_decref(heard);
	json_decref(json);
	free(text);
}

static void probe(const struct fence *fence)
{
	const struct geo_point *corners = fence->inclusion.corners;
	struct error error;

	for (size_t i = 0; i < fence->inclusion.count; i++) {
		ck_assert_msg(!fence_check_point(fence, corners[i], &error),
			      "a corner is a target");
		fence_check_leg(fence, corners[0], corners[i], &error);
		fence_check_circle(fence, corners[i], 10, &error);
	}
}

void fuzz_one(const uint8_t *data, size_t size)
{
	static struct fence fence;
	struct error error = { "" };
	json_t *json = json_parse(data, size, &error);

	if (json && fence_from_json(json, &fence, &error)) {
		expect_round_trip(&fence);
		probe(&fence);
	} else {
		fuzz_expect_reason(&error);
	}
	json_decref(json);
}

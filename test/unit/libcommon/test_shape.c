#include "libcommon/base/shape.h"
#include "test/support/test.h"

#include <math.h>
#include <stdlib.h>

static const char *const colours[] = { "red", "green", "blue", NULL };

struct wheel {
	int spokes;
};

struct sample {
	char name[6];
	const char *note;
	bool on;
	int64_t id, seen_ms;
	double speed;
	json_t *args;
	enum { RED, GREEN, BLUE } colour;
	struct wheel spare, wheels[2];
	size_t wheel_count;
};

#define SHAPE_OF struct wheel
static const struct shape_field wheel_shape[] = { FIELD(spokes), { 0 } };
#undef SHAPE_OF

#define SHAPE_OF struct sample
static const struct shape_field sample_shape[] = {
	FIELD(name, NULLABLE),
	FIELD(note, OPTIONAL),
	FIELD(on),
	FIELD_AS("number", id),
	FIELD(args, OPTIONAL, IS_OBJECT),
	CHOICE("colour", colour, colours),
	GROUP("motion", AGE("age_ms", seen_ms), FIELD(speed, .decimals = 2)),
	NESTED("spare", spare, wheel_shape, OPTIONAL),
	LIST("wheels", wheels, wheel_count, wheel_shape),
	{ 0 },
};
#undef SHAPE_OF

#define FULL                                                                                       \
	"{\"name\":\"cart\",\"note\":\"new\",\"on\":true,\"number\":4294967297,\"args\":{\"a\":1}" \
	","                                                                                        \
	"\"colour\":\"blue\",\"motion\":{\"age_ms\":250,\"speed\":1.25},\"spare\":{\"spokes\":5}," \
	"\"wheels\":[{\"spokes\":8},{\"spokes\":9}]}"
#define EMPTY                                                                                      \
	"{\"name\":null,\"on\":false,\"number\":0,\"colour\":\"red\",\"motion\":null,\"wheels\":[" \
	"]}"

static void require_text(const struct sample *sample, const char *expected)
{
	char *text = shape_to_text(sample_shape, sample, 1000);

	ck_assert_str_eq(text, expected);
	free(text);
}

START_TEST(what_is_read_is_written_back_the_same)
{
	json_t *full = json_loads(FULL, 0, NULL), *empty = json_loads(EMPTY, 0, NULL);
	struct sample sample;
	struct error error;

	ck_assert_msg(shape_read(sample_shape, full, 1000, &sample, &error), "%s", error.text);
	ck_assert_int_eq(sample.seen_ms, 750);
	ck_assert_int_eq(sample.wheels[1].spokes, 9);
	ck_assert_int_eq(sample.colour, BLUE);
	require_text(&sample, FULL);

	ck_assert_msg(shape_read(sample_shape, empty, 1000, &sample, &error), "%s", error.text);
	ck_assert(isnan(sample.speed) && !sample.args && !*sample.note);
	require_text(&sample, EMPTY);
	json_decref(full);
	json_decref(empty);
}
END_TEST

static const struct {
	const char *member, *value, *refusal; /* a NULL value removes the member */
} faults[] = {
	{ "number", NULL, "number is missing" },
	{ "name", NULL, "name is missing" },
	{ "ntoe", "\"new\"", "ntoe is not one of its members" },
	{ "number", "null", "number must be an integer" },
	{ "number", "1.5", "number must be an integer" },
	{ "on", "1", "on must be true or false" },
	{ "name", "\"barrow\"", "name must be at most 5 bytes" },
	{ "args", "[]", "args must be an object" },
	{ "colour", "\"pink\"", "colour must be red, green or blue" },
	{ "motion", "{\"age_ms\":1}", "motion has a fault: speed is missing" },
	{ "motion", "{\"age_ms\":-9223372036854775807,\"speed\":1}", "age_ms is out of range" },
	{ "spare", "{\"spokes\":3000000000}", "spokes is out of range" },
	{ "wheels", "[{},{},{}]", "wheels must be a list of at most 2" },
	{ "wheels", "[{\"spokes\":1},7]", "item 2: it is not a JSON object" },
};

START_TEST(a_fault_is_named_and_nothing_is_kept)
{
	json_t *json = json_loads(FULL, 0, NULL);
	struct sample sample;
	struct error error;

	if (faults[_i].value)
		json_object_set_new(json, faults[_i].member,
				    json_loads(faults[_i].value, JSON_DECODE_ANY, NULL));
	else
		json_object_del(json, faults[_i].member);
	ck_assert(!shape_read(sample_shape, json, 1000, &sample, &error));
	ASSERT_CONTAINS(error.text, faults[_i].refusal);
	require_text(&sample, EMPTY);
	ck_assert_int_eq(shape_read_known(sample_shape, json, 1000, &sample, &error),
			 strcmp(faults[_i].member, "ntoe") == 0);
	json_decref(json);
}
END_TEST

TEST_MAIN(10, ONCE(what_is_read_is_written_back_the_same),
	  EACH(a_fault_is_named_and_nothing_is_kept, faults))

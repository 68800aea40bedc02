/* Plays the ground's side of the recordings to the simulator, which must answer as iNAV did. */
#include "mspd/sim/sim.h"
#include "test/unit/mspd/recording.h"

#include <math.h>

static const struct {
	const char *name;
	int firmware;
} files[] = {
	{ "errors", 9 },
	{ "identity", 9 },
	{ "idle", 9 },
	{ "mission", 9 },
	{ "geozone", 9 },
	{ "inav-7.1-errors", 7 },
	{ "inav-7.1-identity", 7 },
};

/* The first bytes of these replies depend on the build, the clock or sensor noise. */
static size_t bytes_that_may_differ(const json_t *line)
{
	switch (json_get_integer(line, "fn")) {
	case MSP2_INAV_STATUS:
		return 2;
	case MSP_BUILD_INFO:
	case MSP_NAME:
	case MSP_COMP_GPS:
	case MSP_ALTITUDE:
	case MSP2_INAV_MISC2:
		return SIZE_MAX;
	default:
		return 0;
	}
}

static void check_reply(struct sim *sim, const json_t *line)
{
	enum { FUNCTION_END = 6, HEADER = 8, SETTING_INFO = 0x1007 };
	uint8_t expected[SIM_MAX_DATAGRAM], got[SIM_MAX_DATAGRAM];
	size_t length = recording_bytes(line, expected, sizeof(expected));
	size_t got_length = sim_receive(sim, got, sizeof(got)), skip = bytes_that_may_differ(line);
	bool same = got_length && memcmp(got, expected, FUNCTION_END) == 0;

	if (json_get_integer(line, "fn") == SETTING_INFO) /* not simulated */
		return;
	if (skip != SIZE_MAX)
		same = same && got_length == length &&
		       (length <= HEADER + skip ||
			memcmp(got + HEADER + skip, expected + HEADER + skip,
			       length - HEADER - skip - 1) == 0);
	ck_assert_msg(same, "the reply differs from %s", json_to_text(line));
}

static void act_on_note(struct sim *sim, const char *note)
{
	struct error error;

	if (strcmp(note, "GPS fix lost") == 0)
		ck_assert(sim_say(sim, "gps off", &error));
	if (strcmp(note, "GPS back, pilot radio off") == 0)
		ck_assert(sim_say(sim, "gps on", &error) && sim_say(sim, "radio off", &error));
}

START_TEST(the_simulator_answers_as_the_firmware_did)
{
	struct sim_config config = sim_config_of(SIM_PLANE);
	json_t *lines = recording_load(files[_i].name), *line;
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t i;

	config.firmware = files[_i].firmware;

	struct sim *sim = sim_new(&config, 0);

	json_array_foreach(lines, i, line) {
		int64_t now_ms = llround(json_get_number(line, "t") * 1000);

		sim_advance(sim, now_ms);
		if (recording_is(line, "rx")) {
			check_reply(sim, line);
			continue;
		}
		ck_assert_msg(sim_receive(sim, bytes, sizeof(bytes)) == 0,
			      "iNAV was silent before line %zu", i + 1);
		if (recording_is(line, "tx"))
			sim_send(sim, bytes, recording_bytes(line, bytes, sizeof(bytes)), now_ms);
		else
			act_on_note(sim, json_get_text(line, "text"));
	}
	sim_free(sim);
	json_decref(lines);
}
END_TEST

TEST_MAIN(60, EACH(the_simulator_answers_as_the_firmware_did, files))

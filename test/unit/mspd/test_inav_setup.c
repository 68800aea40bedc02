/* What a configuration lacks, and that the lines printed for it supply just that. */
#include "mspd/inav/setup.h"
#include "mspd/sim/settings.h"
#include "test/support/test.h"

#include <stdlib.h>

static struct identity identity;
static struct configuration configuration;
static struct setup setup;

static void type_range(const char *words)
{
	long numbers[5];
	char *rest = (char *)words;

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		numbers[i] = strtol(rest, &rest, 10);
	configuration.ranges.slots[numbers[0]] =
		(struct msp_mode_range){ numbers[1], numbers[2], (numbers[3] - 900) / 25,
					 (numbers[4] - 900) / 25 };
}

static void type_line(const char *line)
{
	static const struct {
		const char *word;
		int value;
	} values[] = { { "START", 0 }, { "OR", 0 }, { "ON", 1 }, { "ALWAYS", 1 }, { "RTH", 2 } };

	if (strncmp(line, "aux ", 4) == 0) {
		type_range(line + 4);
		return;
	}

	const char *value = strrchr(line, ' ') + 1;

	for (int i = 0; i < SETTING_COUNT; i++) {
		if (!strstr(line, test_text(" %s =", setting_names[i])))
			continue;
		configuration.settings[i] = strtol(value, NULL, 10);
		for (size_t v = 0; v < ARRAY_LEN(values); v++)
			if (strcmp(values[v].word, value) == 0)
				configuration.settings[i] = values[v].value;
		return;
	}
	ck_abort_msg("no such line: %s", line);
}

#define ARM "aux 0 0 0 1700 2100"
#define HOLD "aux 1 11 1 1300 1700"

static const struct {
	const char *lines[5];
	const char *problem;
} aircraft[] = {
	{ { ARM }, "no switch selects NAV POSHOLD" },
	{ { ARM, HOLD }, "no switch selects GCS NAV" },
	{ { ARM, HOLD, "set msp_override_channels = 16" }, "the arm channel" },
	{ { ARM, HOLD, "set msp_override_channels = 15" }, "a stick" },
	{ { ARM, HOLD, "set msp_override_channels = 384" }, "more than one" },
	{ { ARM, HOLD, "set msp_override_channels = 64" }, "lacks NAV POSHOLD" },
	{ { ARM, HOLD, "set msp_override_channels = 32" }, "lacks NAV POSHOLD" },
	{ { ARM, "aux 1 27 2 1700 2100", "set msp_override_channels = 64" }, "other things" },
	{ { ARM, "set mode_range_logic_operator = 1" }, "is AND" },
};

static void configure(const char *const *lines)
{
	const struct sim_config config = sim_config_of(SIM_COPTER);

	identity = (struct identity){ .version.major = 9, .boxes = sim_settings_boxes(&config) };
	configuration = (struct configuration){
		.settings = { [SETTING_RECEIVER] = MSP_RECEIVER_SERIAL,
			      [SETTING_MISSION_RESTART] = MSP_RESTART_RESUME },
		.ranges.count = MSP_MODE_SLOTS,
	};
	for (; *lines; lines++)
		type_line(*lines);
	setup_judge(&setup, &identity, &configuration);
}

START_TEST(the_printed_lines_leave_nothing_to_find)
{
	bool named = false;

	configure(aircraft[_i].lines);
	ck_assert(setup_obstacle(&setup, AUTHORITY_MODES));
	for (size_t i = 0; i < setup.finding_count; i++) {
		named |= strstr(setup.findings[i].problem, aircraft[_i].problem) != NULL;
		for (size_t line = 0; line < setup.findings[i].line_count; line++)
			type_line(setup.findings[i].lines[line]);
	}
	ck_assert(named);
	setup_judge(&setup, &identity, &configuration);
	ck_assert_msg(!setup.finding_count, "%s", setup.findings[0].problem);
	ck_assert_int_eq(configuration.ranges.slots[0].box, MSP_BOX_ARM);
	ck_assert_int_eq(setup.pulses_us[GROUND_HOLD], 1250);
	ck_assert_int_eq(setup.pulses_us[GROUND_MISSION], 1500);
	ck_assert_int_eq(setup.pulses_us[GROUND_RETURN], 1750);
}
END_TEST

START_TEST(consent_that_comes_with_arming_is_none)
{
	configure((const char *const[]){ ARM, HOLD, "aux 2 31 1 1300 1700", "aux 3 50 0 1500 2100",
					 NULL });
	ASSERT_CONTAINS(setup_obstacle(&setup, AUTHORITY_MODES), "switch of its own");
	ck_assert(!setup_obstacle(&setup, AUTHORITY_GUIDED));
}
END_TEST

TEST_MAIN(10, EACH(the_printed_lines_leave_nothing_to_find, aircraft),
	  ONCE(consent_that_comes_with_arming_is_none))

/* Reading RoveComm manifests, and checking a user's packet against one. */
#include "rovecommd/manifest/compose.h"
#include "test/support/test.h"

#include <arpa/inet.h>

static struct composed composed;
static struct error error;

/* With ' for ". */
static struct manifest *load(const char *text)
{
	return manifest_load(test_file(test_folder(), "manifest.json", test_requote(text)), &error);
}

#define ENTRY(name, id, type, count) \
	"'" name "': {'dataId': " #id ", 'dataType': '" type "', 'dataCount': " #count "}"

static void expect_skipped(const struct manifest *manifest, const char *words)
{
	const json_t *warning;
	size_t i;

	json_array_foreach(manifest->warnings, i, warning)
		if (strstr(json_string_value(warning), words))
			return;
	ck_abort_msg("no warning says '%s'", words);
}

static const struct {
	const char *entry, *warning;
} unusable[] = {
	{ ENTRY("X", 80017, "CHAR", 1), "A.X: its dataId, 80017, does not fit 16 bits" },
	{ ENTRY("X", 20, "LONG", 1), "A.X: its dataType 'LONG'" },
	{ ENTRY("X", 20, "DOUBLE_T", 5000), "A.X: it is longer" },
	{ ENTRY("X", 3, "CHAR", 1), "A.X: its dataId, 3, is a system packet's" },
	{ ENTRY("X.Y", 20, "CHAR", 1), "A.X.Y: a name is" },
	{ ENTRY("GOOD", 20, "CHAR", 1), "A.GOOD: its board has another" },
	{ "'X': 5", "A.X: it has no dataId" },
	{ ENTRY("X", 20, "CHAR", 1) "," ENTRY("Y", 20, "CHAR", 1), "A.X: A.Y has the same dataId" },
};

START_TEST(an_entry_that_cannot_work_is_named_and_skipped)
{
	struct manifest *manifest = load(test_text(
		"{'RovecommManifest': {'B': {}, 'A': {'Ip': '127.0.0.2', 'Commands': {%s, %s}}}}",
		ENTRY("Good", 10, "uint8_t", 1), unusable[_i].entry));

	ck_assert_uint_eq(manifest->entry_count, 1);
	ck_assert_ptr_nonnull(manifest_entry(manifest, "a.good"));
	expect_skipped(manifest, unusable[_i].warning);
	expect_skipped(manifest, "the board B: its Ip");
	manifest_free(manifest);
}
END_TEST

START_TEST(what_is_no_manifest_is_refused)
{
	ck_assert_ptr_null(load("{\n'RovecommManifest': {,}}"));
	ASSERT_CONTAINS(error.text, "manifest.json: line 2");
	ck_assert_ptr_null(load("[]"));
	ASSERT_CONTAINS(error.text, "RovecommManifest");
	ck_assert_ptr_null(load("{'ethernetUDPPort': 70000}"));
	ASSERT_CONTAINS(error.text, "ethernetUDPPort");
}
END_TEST

START_TEST(an_old_manifest_has_a_port_for_each_board_and_may_share_an_id)
{
	struct manifest *manifest =
		load(test_text("{'headerLength': 5, 'RovecommManifest': {"
			       "'A': {'Ip': '127.0.0.2', 'Port': 11004, 'Telemetry': {%1$s}},"
			       "'B': {'Ip': '127.0.0.3', 'Telemetry': {%1$s}}}}",
			       ENTRY("Level", 10, "FLOAT_T", 1)));

	ck_assert_int_eq(manifest_board(manifest, "a")->tcp_port, 11004);
	ck_assert_int_eq(manifest_board(manifest, "b")->tcp_port, 12000);
	ck_assert_str_eq(
		manifest_identify(manifest, 10, (struct in_addr){ inet_addr("127.0.0.3") })->name,
		"B.Level");
	ck_assert_ptr_null(manifest_find(manifest, "level", &error));
	ASSERT_CONTAINS(error.text, "A.Level or B.Level");
	expect_skipped(manifest, "headerLength is 5");
	manifest_free(manifest);
}
END_TEST

static bool try_compose(const struct manifest *manifest, const char *name, const char *values)
{
	json_t *json = json_loads(values, 0, NULL);
	bool ok = compose(manifest_find(manifest, name, &error), json, &composed, &error);

	json_decref(json);
	return ok;
}

START_TEST(the_teams_manifests_mean_different_things_by_one_number)
{
	struct manifest *now =
		manifest_load(test_need_shared("captures/rovecomm/manifest.json"), &error);
	struct manifest *then =
		manifest_load(test_need_shared("captures/rovecomm/manifest-2024-10.json"), &error);
	struct packet_map packet_map;

	ck_assert_uint_eq(now->entry_count, 137);
	ck_assert_uint_eq(json_array_size(now->warnings), 2);
	expect_skipped(now, "Arm.IKToolIncrement");
	expect_skipped(now, "RoveSoSimulator.IMU");
	ck_assert_str_eq(manifest_find(now, "11007", &error)->name, "Autonomy.SetMinTravScore");
	ck_assert_str_eq(manifest_find(then, "11007", &error)->name, "Autonomy.SetLoggingLevels");
	packet_map_init(&packet_map, now);
	ck_assert_str_eq(packet_map_state_label(&packet_map, 9), "Stuck");
	packet_map_init(&packet_map, then);
	ck_assert_str_eq(packet_map_state_label(&packet_map, 9), "Reversing");
	ck_assert(try_compose(now, "ADDOBJECTLEG", "[1, 2, \"mallet\", 5]"));
	ck_assert_double_eq(rove_packet_value(&composed.packet, 2), -2);
	manifest_free(now);
	manifest_free(then);
}
END_TEST

static const struct {
	const char *name, *values, *refusal;
	bool dangerous;
} orders[] = {
	{ "SetLoggingLevels", "[\"info\", \"AutonomyLog.Error\", 0]", NULL, false },
	{ "SetLoggingLevels", "[\"loud\", 0, 0]", "neither a number nor a label", false },
	{ "DriveLeftRight", "[1]", "takes 2 values, not 1", false },
	{ "DriveLeftRight", "[1e39, 0]", "does not fit FLOAT_T", false },
	{ "DriveLeftRight", "[\"nan\", 0]", "neither", false },
	{ "Brightness", "[256]", "does not fit UINT8_T", false },
	{ "Brightness", "[1.5]", "does not fit UINT8_T", false },
	{ "LEDText", "[\"hello\"]", NULL, false },
	{ "Suicide", "[]", NULL, true },
	{ "Reboot", "[]", NULL, true },
	{ "EStop", "[]", NULL, true },
	{ "SetBus", "[7]", NULL, true },
	{ "DisableBus", "[8]", NULL, true },
	{ "DisableBus", "[7]", NULL, false },
	{ "WatchdogOverride", "[1]", NULL, true },
	{ "WatchdogOverride", "[0]", NULL, false },
};

START_TEST(an_order_is_checked_against_its_entry)
{
	struct manifest *manifest = manifest_load("etc/rovesim.json", &error);

	ck_assert_int_eq(try_compose(manifest, orders[_i].name, orders[_i].values),
			 !orders[_i].refusal);
	if (orders[_i].refusal) {
		ASSERT_CONTAINS(error.text, orders[_i].refusal);
	} else {
		ck_assert_uint_eq(composed.packet.count, composed.entry->count);
		ck_assert_int_eq(compose_danger(manifest, composed.entry, &composed.packet) != NULL,
				 orders[_i].dangerous);
	}
	manifest_free(manifest);
}
END_TEST

TEST_MAIN(30, EACH(an_entry_that_cannot_work_is_named_and_skipped, unusable),
	  ONCE(what_is_no_manifest_is_refused),
	  ONCE(an_old_manifest_has_a_port_for_each_board_and_may_share_an_id),
	  ONCE(the_teams_manifests_mean_different_things_by_one_number),
	  EACH(an_order_is_checked_against_its_entry, orders))

#include "libcommon/parameters/file.h"
#include "test/support/test.h"

#include <stdlib.h>

static struct parameter held[] = { { "ATC_RAT_RLL_D", PARAMETER_FLOAT, 0.0036123457 },
				   { "BATT_CAPACITY", 6, 2147483647 },
				   { "MAV_GCS_SYSID", 4, 255 } };
static const struct parameter_list vehicle = { held, ARRAY_LEN(held) };

static const char *compared(const char *text)
{
	struct parameter_list list;
	struct error error;

	if (!parameter_file_parse(text, strlen(text), &list, &error))
		return test_text("%s", error.text);

	json_t *json = parameter_compare(&vehicle, &list);
	char *dump = json_to_text(json);
	const char *kept = test_swap(dump, '"', '\'');

	free(dump);
	json_decref(json);
	parameter_list_clear(&list);
	return kept;
}

#define ALL_SAME "{'same':3,'differences':[],'only_on_vehicle':0}"

static const char *const files[][2] = {
	{ "#NOTE: 1/2/2027 Frame : "
	  "Quad\r\nATC_RAT_RLL_D,0.003612346\r\nBATT_CAPACITY,2147483647\r\n"
	  "SYSID_MYGCS,255\r\n",
	  ALL_SAME },
	{ "ATC_RAT_RLL_D    0.003612\nbatt_capacity    2147483647.000000 # mAh\nSYSID_MYGCS 255",
	  ALL_SAME },
	{ "\xef\xbb\xbf# Onboard parameters for Vehicle "
	  "1\n#\n1\t1\tATC_RAT_RLL_D\t0.003612345689907670\t9\n"
	  "1\t1\tBATT_CAPACITY\t2147483647\t6\n1\t1\tMAV_GCS_SYSID\t255\t4\n1\t154\tMAV_GCS_"
	  "SYSID\t3\t4\n",
	  ALL_SAME },
	{ "BATT_CAPACITY,2147483646\nNEW,1\n",
	  "[{'name':'BATT_CAPACITY','vehicle':2147483647.0,'file':2147483646.0},"
	  "{'name':'NEW','vehicle':null,'file':1.0}],'only_on_vehicle':2" },
	{ "ATC_RAT_RLL_D,0.003613\n", "'same':0" },
	{ "A,1\nATC_RAT_RLL_D;0,0036\n",
	  "line 2: expected a name and a value with a decimal point" },
	{ "A,1\nA,2\n", "A is given twice" },
	{ "A,on\n", "line 1: the value of A, 'on', is not a number" },
	{ "SEVENTEEN_LETTERS,1\n", "not a parameter's name" },
	{ "# nothing\n", "holds no parameter" },
};

START_TEST(files_are_compared_as_their_programs_wrote_them)
{
	ASSERT_CONTAINS(compared(files[_i][0]), files[_i][1]);
}
END_TEST

static const char *const written[] = {
	[PARAMETERS_MISSION_PLANNER] = "\nATC_RAT_RLL_D,0.0036123457\nBATT_CAPACITY,2147483647\n",
	[PARAMETERS_QGROUNDCONTROL] = "\n7\t1\tBATT_CAPACITY\t2147483647\t6\n",
};

START_TEST(what_is_saved_compares_as_the_same)
{
	char *text = parameter_file_write(&vehicle, _i, 7, "ArduCopter\nA,1");

	ASSERT_CONTAINS(text, written[_i]);
	ck_assert_str_eq(compared(text), ALL_SAME);
	free(text);
}
END_TEST

TEST_MAIN(10, EACH(files_are_compared_as_their_programs_wrote_them, files),
	  EACH(what_is_saved_compares_as_the_same, written))

#include "fleetd/ctl/words.h"
#include "test/support/test.h"

#include <locale.h>
#include <math.h>

static const struct {
	const char *given, *safe;
	size_t width;
} texts[] = {
	{ "plain", "plain", 5 },  { "a\033[2J\r\n\t\177", "a?[2J????", 9 },
	{ "\xc2\x9bK", "?K", 2 }, { "\xe2\x80\xaeK\xe2\x80\xac", "?K?", 3 },
	{ "\xff\xc3", "??", 2 },  { "Z\xc3\xbcrich \xe6\x9d\xb1", "Z\xc3\xbcrich \xe6\x9d\xb1", 9 },
};

START_TEST(text_is_made_safe_and_measured)
{
	char text[32];

	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
	strncpy(text, texts[_i].given, sizeof(text) - 1);
	text[sizeof(text) - 1] = '\0';
	ck_assert_uint_eq(screen_make_safe(text), texts[_i].width);
	ck_assert_str_eq(text, texts[_i].safe);
}
END_TEST

static const struct {
	double age;
	enum style style;
	const char *text;
} ages[] = {
	{ 0, STYLE_GREEN, "0.0 s" },
	{ 1.99, STYLE_GREEN, "1.9 s" },
	{ 2, STYLE_AMBER, "2.0 s" },
	{ 4.99, STYLE_AMBER, "4.9 s" },
	{ 5, STYLE_RED, "stale 5 s" },
	{ 119.9, STYLE_RED, "stale 1 min 59 s" },
	{ 7260, STYLE_RED, "stale 2 h 01 min" },
	{ NAN, STYLE_RED, "never" },
};

START_TEST(ages_turn_amber_and_then_red)
{
	struct words words = words_age(ages[_i].age);

	ck_assert_int_eq(words_age_style(ages[_i].age), ages[_i].style);
	ck_assert_str_eq(words.text, ages[_i].text);
}
END_TEST

START_TEST(unknown_is_never_zero)
{
	struct words unknown = words_number(NAN, 0, " m"), small = words_number(-0.2, 0, " m");

	ck_assert_str_eq(unknown.text, "-");
	ck_assert_str_eq(small.text, "0 m");
}
END_TEST

TEST_MAIN(10, EACH(text_is_made_safe_and_measured, texts), EACH(ages_turn_amber_and_then_red, ages),
	  ONCE(unknown_is_never_zero))

#include "libcommon/daemon/flags.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FLAGS = 96, HELP_COLUMN = 28 };

const char muster_version[] = MUSTER_VERSION;

struct parser {
	const struct usage *usage;
	FILE *settings;
	size_t count;
	const struct flag *flags[MAX_FLAGS];
	bool given[MAX_FLAGS];
};

bool flag_text(const struct flag *flag, const char *text, struct error *error)
{
	*(const char **)flag->target = text;
	return *text || FAIL(error, "it is empty");
}

bool flag_name(const struct flag *flag, const char *text, struct error *error)
{
	*(const char **)flag->target = text;
	return name_is_valid(text) || FAIL(error, "a name is " NAME_RULE);
}

bool flag_integer(const struct flag *flag, const char *text, struct error *error)
{
	int64_t *value = flag->target;

	if (!text_to_integer(text, value) || (double)*value < flag->min ||
	    (double)*value > flag->max)
		return FAIL(error, "expected a whole number from %.0f to %.0f", flag->min,
			    flag->max);
	return true;
}

bool flag_number(const struct flag *flag, const char *text, struct error *error)
{
	double *value = flag->target;

	if (!text_to_number(text, value) || *value < flag->min || *value > flag->max)
		return FAIL(error, "expected a number from %.10g to %.10g", flag->min, flag->max);
	return true;
}

bool flag_choice(const struct flag *flag, const char *text, struct error *error)
{
	for (int i = 0; flag->choices[i]; i++) {
		if (strcasecmp(flag->choices[i], text) == 0) {
			*(int *)flag->target = i;
			return true;
		}
	}
	error_set(error, "expected %s", flag->choices[0]);
	for (const char *const *choice = flag->choices + 1; *choice; choice++)
		error_set(error, "%s%s%s", error->text, choice[1] ? ", " : " or ", *choice);
	return false;
}

void usage_error(const char *program, const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	text_vformat(message, sizeof(message), format, args);
	va_end(args);
	fprintf(stderr, "%s: %s\nTry '%s --help'.\n", program, message, program);
	_exit(EXIT_USAGE);
}

static void print_flag_help(const struct flag *flag)
{
	int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("  ");

	width += printf("--%s %s", flag->name, flag->value ? flag->value : "");
	printf("%*s %s", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", flag->help);
	if (flag->fallback)
		printf(" (default %s)", flag->fallback);
	printf("%s%s\n", flag->required ? " (required)" : "",
	       flag->repeatable ? " (repeatable)" : "");
}

static void answer_help_or_version(const struct parser *parser, const char *word)
{
	const struct usage *usage = parser->usage;

	if (strcmp(word, "--version") == 0) {
		printf("%s %s\n", usage->program, muster_version);
	} else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
		printf("Usage: %s [FLAGS] %s\n%s\n\n", usage->program,
		       usage->operands ? usage->operands : "", usage->summary);
		for (size_t i = 0; i < parser->count; i++)
			print_flag_help(parser->flags[i]);
		print_flag_help(&(struct flag){ .name = "version", .help = "print the version" });
		print_flag_help(&(struct flag){ .name = "help", .help = "print this help" });
	} else {
		return;
	}
	_exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

static size_t find_flag(const struct parser *parser, const char *word, size_t length)
{
	for (size_t i = 0; i < parser->count; i++) {
		const struct flag *flag = parser->flags[i];

		if (word[1] == '-' ? strlen(flag->name) == length - 2 &&
					     strncmp(flag->name, word + 2, length - 2) == 0
				   : length == 2 && word[1] == flag->letter)
			return i;
	}
	usage_error(parser->usage->program, "unknown flag %.*s", (int)length, word);
}

static void apply(const struct parser *parser, const struct flag *flag, const char *text)
{
	struct error error;

	if (!text)
		*(bool *)flag->target = true;
	else if (!flag->parse(flag, text, &error))
		usage_error(parser->usage->program, "--%s '%s': %s", flag->name, text, error.text);
	if (parser->settings)
		fprintf(parser->settings, "--%s%s%s\n", flag->name, text ? " " : "",
			text ? text : "");
}

/* Takes the flag at words[0] and returns how many more words it used. */
static int take_flag(struct parser *parser, char **words)
{
	const char *program = parser->usage->program;
	size_t length = strcspn(words[0], "=");
	size_t index = find_flag(parser, words[0], length);
	const struct flag *flag = parser->flags[index];
	const char *attached = words[0][length] ? words[0] + length + 1 : NULL;
	bool takes_next = flag->value && !attached;

	if (parser->given[index] && !flag->repeatable)
		usage_error(program, "--%s is given twice", flag->name);
	if (attached && !flag->value)
		usage_error(program, "--%s takes no value", flag->name);
	if (takes_next && (!words[1] || strncmp(words[1], "--", 2) == 0))
		usage_error(program, "--%s needs a value: %s", flag->name, flag->value);
	parser->given[index] = true;
	apply(parser, flag, takes_next ? words[1] : attached);
	return takes_next;
}

static bool looks_like_flag(const char *word)
{
	return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

int flags_parse(const struct usage *usage, int argc, char **argv, FILE *settings)
{
	struct parser parser = { .usage = usage, .settings = settings };
	bool flags_ended = false;
	int operands = 0;

	for (size_t i = 0; i < ARRAY_LEN(usage->tables) && usage->tables[i]; i++)
		for (const struct flag *flag = usage->tables[i];
		     flag->name && parser.count < MAX_FLAGS; flag++)
			parser.flags[parser.count++] = flag;

	for (int i = 1; i < argc; i++) {
		if (flags_ended || !looks_like_flag(argv[i])) {
			if (!usage->operands)
				usage_error(usage->program, "unexpected argument '%s'", argv[i]);
			argv[++operands] = argv[i];
		} else if (strcmp(argv[i], "--") == 0) {
			flags_ended = true;
		} else {
			answer_help_or_version(&parser, argv[i]);
			i += take_flag(&parser, argv + i);
		}
	}
	for (size_t i = 0; i < parser.count; i++) {
		const struct flag *flag = parser.flags[i];

		if (!parser.given[i] && flag->required)
			usage_error(usage->program, "--%s %s is required", flag->name, flag->value);
		if (!parser.given[i] && flag->fallback)
			apply(&parser, flag, flag->fallback);
	}
	argv[operands + 1] = NULL;
	return operands;
}

/* Command lines from a table, which also yields --help and the settings that --check prints. A
 * flag is never abbreviated, so a misspelt one is always an error. */
#pragma once

#include "libcommon/base/base.h"

#include <stdio.h>

enum { EXIT_USAGE = 2 };

extern const char muster_version[];

struct flag;

/* Stores `text` through flag->target, or says what is wrong with it. */
typedef bool flag_parser(const struct flag *flag, const char *text, struct error *error);

struct flag {
	const char *name;  /* without the dashes; NULL ends a table */
	const char *value; /* its name in the help, or NULL for a switch, whose target is a bool */
	const char *help;
	flag_parser *parse;
	void *target;
	const char *fallback;	    /* parsed like a given value when the flag is absent */
	double min, max;	    /* for flag_integer and flag_number */
	const char *const *choices; /* for flag_choice, NULL-terminated */
	char letter;		    /* a short form, or 0 */
	bool required, repeatable;
};

flag_parser flag_text;	  /* const char *, not empty */
flag_parser flag_name;	  /* const char *, by NAME_RULE */
flag_parser flag_integer; /* int64_t */
flag_parser flag_number;  /* double */
flag_parser flag_choice;  /* int or an enum: the index of the choice */

struct usage {
	const char *program;
	const char *operands; /* such as "VEHICLE [FILE]"; NULL if it takes none */
	const char *summary;
	const struct flag *tables[4]; /* up to the first NULL */
};

/* Parses argv[1..], moves the operands to argv[1..] and returns their count. It answers --help
 * and --version, and exits with EXIT_USAGE on a mistake. A word such as -20,5 is an operand. If
 * `settings` is not NULL, each setting in force is printed there. */
int flags_parse(const struct usage *usage, int argc, char **argv, FILE *settings);

/* For mistakes that only the program can see, such as two flags that exclude each other. */
_Noreturn void usage_error(const char *program, const char *format, ...) PRINTF_LIKE(2, 3);

/* Answers, files, and what is said on standard error. */
#include "fleetd/ctl/ctl.h"
#include "fleetd/ctl/screen.h"
#include "libcommon/base/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

PRINTF_LIKE(1, 0) static void note(const char *format, va_list args)
{
	char text[1024];

	text_vformat(text, sizeof(text), format, args);
	screen_make_safe(text);
	fflush(stdout);
	fprintf(stderr, "fleetctl: %s\n", text);
}

void ctl_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	note(format, args);
	va_end(args);
}

void ctl_fail(int status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	note(format, args);
	va_end(args);
	_exit(status);
}

bool ctl_write_output(const char *path, const void *bytes, size_t length)
{
	struct stat old;
	struct error error;
	mode_t mask = umask(0);

	umask(mask);
	if (strcmp(path, "-") == 0) {
		fwrite(bytes, 1, length, stdout);
		return false;
	}

	bool exists = lstat(path, &old) == 0;

	/* A device, a pipe or a link is written through, not replaced. */
	if (exists && !S_ISREG(old.st_mode)) {
		FILE *file = fopen(path, "we");

		if (!file || fwrite(bytes, 1, length, file) != length || fclose(file) != 0)
			ctl_fail(EXIT_FAILURE, "cannot write %s: %m", path);
		return true;
	}
	if (!file_replace(path, bytes, length, &error))
		ctl_fail(EXIT_FAILURE, "%s", error.text);
	chmod(path, exists ? old.st_mode & 0777 : 0666 & ~mask);
	return true;
}

void ctl_print_json(const json_t *value)
{
	json_dumpf(value, stdout, JSON_WIRE | JSON_ENSURE_ASCII);
	putchar('\n');
}

void ctl_show(const struct ctl *ctl, json_t *answer, void (*print)(const json_t *answer))
{
	(ctl->json ? ctl_print_json : print)(answer);
	json_decref(answer);
}

void ctl_save(const struct ctl *ctl, const char *path, const void *bytes, size_t length,
	      json_t *taken_report, const char *what)
{
	bool to_file = ctl_write_output(path, bytes, length);

	json_object_set_new(taken_report, "file", json_foreign_text(path));
	if (to_file && ctl->json)
		ctl_print_json(taken_report);
	else if (to_file)
		screen_line(STYLE_PLAIN, "Wrote %s to %s.", what, path);
	json_decref(taken_report);
}

#include "fleetd/ctl/ctl.h"

#include "fleetd/ctl/screen.h"
#include "libcommon/base/file.h"
#include "libcommon/bus/site.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 1024, POLL_TIMEOUT_MS = 3000 };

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

static bool is_running(const char *dir, const char *program)
{
	char *path = xasprintf("%s/%s.lock", dir, program);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool held = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0;

	if (fd >= 0)
		close(fd);
	free(path);
	return held;
}

/* `muster demo` keeps a folder of its own, which is the default only while nothing else runs. */
static char *default_dir(const struct ctl *ctl)
{
	char *usual = file_default_state_dir();
	const char *chosen = getenv("MUSTER_DIR"), *api = getenv("MUSTER_API");

	if ((chosen && *chosen) || (api && *api) || ctl->access.url)
		return usual;

	char *demo = xasprintf("%s-demo", usual);

	if (!is_running(demo, "muster") || is_running(usual, "muster") ||
	    is_running(usual, "fleetd")) {
		free(demo);
		return usual;
	}
	if (isatty(STDERR_FILENO))
		ctl_note("this is the demo, in %s", demo);
	free(usual);
	return demo;
}

bool ctl_flag_takes_next(const char *word)
{
	static const char *const flags[] = { "--dir", "--site", "--api", "--token-file", NULL };

	return text_index(flags, word) >= 0;
}

void ctl_parse(struct ctl *ctl, const struct flag *flags)
{
	const struct ctl_verb *verb = ctl->verb;
	const struct flag common[] = {
		{ "json", NULL, "print JSON, one value on a line", .target = &ctl->json },
		{ "dir", "DIR", "the state folder (else MUSTER_DIR)", flag_text,
		  .target = &ctl->access.dir },
		{ "site", "NAME", "keep to this site", flag_name, .target = &ctl->site },
		FLEET_ACCESS_FLAGS(&ctl->access),
		{ 0 },
	};
	const struct usage usage = { ctl->program,
				     verb->operands,
				     verb->summary,
				     { flags ? flags : common, flags ? common : NULL } };
	int count = flags_parse(&usage, ctl->argc, ctl->argv, NULL);

	ctl->operands = ctl->argv + 1;
	if (count < verb->least)
		usage_error(ctl->program, "expected %s", verb->operands);
	if (count > verb->most)
		usage_error(ctl->program, "unexpected argument '%s'", ctl->operands[verb->most]);
	if (!ctl->access.dir)
		ctl->access.dir = ctl->default_dir = default_dir(ctl);
	ctl->access.token_name = "admin.token";
}

void ctl_finish(struct ctl *ctl)
{
	fleet_client_free(ctl->api);
	free(ctl->default_dir);
}

const char *ctl_name(const struct ctl *ctl, const char *kind, const char *operand)
{
	if (!name_is_valid(operand))
		usage_error(ctl->program, "'%s' is no %s's name, which is " NAME_RULE, operand,
			    kind);
	return operand;
}

const char *ctl_vehicle(const struct ctl *ctl, const char *operand)
{
	char name[NAME_SIZE];

	return site_split_address(operand, name) ? operand : ctl_name(ctl, "vehicle", operand);
}

int ctl_action(const struct ctl *ctl, const struct ctl_action *actions)
{
	size_t count = 0;

	if (!ctl->operands[0])
		return 0;
	while (ctl->operands[count + 1])
		count++;
	for (int i = 0; actions[i].name; i++) {
		if (strcmp(actions[i].name, ctl->operands[0]) != 0)
			continue;
		if (count < actions[i].least || count > actions[i].most)
			usage_error(ctl->program, "%s takes %s", actions[i].name,
				    actions[i].operands);
		return i;
	}
	usage_error(ctl->program, "expected %s", ctl->verb->operands);
}

bool ctl_flag_argument(const struct flag *flag, const char *text, struct error *error)
{
	double value;

	if (!text_to_number(text, &value))
		return FAIL(error, "expected a number");
	json_object_set_new(flag->target, strcmp(flag->name, "alt") == 0 ? "altitude" : flag->name,
			    json_real(value));
	return true;
}

static struct fleet_client *api_of(struct ctl *ctl)
{
	if (!ctl->api)
		ctl->api = fleet_client_new(&ctl->access);
	return ctl->api;
}

static bool call(struct ctl *ctl, const struct fleet_request *request, struct fleet_reply *reply)
{
	struct fleet_request at_site = *request;
	char path[PATH_SIZE + NAME_SIZE + 8];

	if (ctl->site) {
		TEXT_SET(path, "%s%csite=%s", request->path, strchr(request->path, '?') ? '&' : '?',
			 ctl->site);
		at_site.path = path;
	}
	return fleet_client_call(api_of(ctl), &at_site, reply);
}

json_t *ctl_call(struct ctl *ctl, const struct fleet_request *request)
{
	struct fleet_reply reply;

	if (call(ctl, request, &reply))
		return reply.json;
	if (reply.outcome == HTTP_ANSWERED)
		ctl_fail(EXIT_FAILURE, "%s", reply.error.text);
	if (reply.outcome != HTTP_NOT_SENT && request->method != HTTP_GET)
		ctl_fail(EXIT_UNREACHABLE, "%s; the request may have been carried out all the same",
			 reply.error.text);
	ctl_fail(EXIT_UNREACHABLE, "%s", reply.error.text);
}

json_t *ctl_get(struct ctl *ctl, const char *path_format, ...)
{
	char path[PATH_SIZE];
	va_list args;

	va_start(args, path_format);
	text_vformat(path, sizeof(path), path_format, args);
	va_end(args);
	return ctl_call(ctl, &(struct fleet_request){ .method = HTTP_GET, .path = path });
}

json_t *ctl_send(struct ctl *ctl, enum http_method method, json_t *taken_body,
		 const char *path_format, ...)
{
	char path[PATH_SIZE];
	va_list args;

	va_start(args, path_format);
	text_vformat(path, sizeof(path), path_format, args);
	va_end(args);

	json_t *answer = ctl_call(ctl, &(struct fleet_request){ method, path, .body = taken_body });

	json_decref(taken_body);
	return answer;
}

json_t *ctl_try_get(struct ctl *ctl, struct error *error, const char *path_format, ...)
{
	char path[PATH_SIZE];
	const struct fleet_request request = { HTTP_GET, path, .timeout_ms = POLL_TIMEOUT_MS };
	struct fleet_reply reply;
	va_list args;

	va_start(args, path_format);
	text_vformat(path, sizeof(path), path_format, args);
	va_end(args);
	if (call(ctl, &request, &reply))
		return reply.json;
	*error = reply.error;
	return NULL;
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

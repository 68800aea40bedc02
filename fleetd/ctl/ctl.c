/* The command line: common flags, operands and actions. */
#include "fleetd/ctl/ctl.h"

#include "libcommon/base/file.h"
#include "libcommon/bus/site.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *default_dir(const struct ctl *ctl)
{
	char *demo = fleet_access_demo_dir(&ctl->access);

	if (demo && isatty(STDERR_FILENO))
		ctl_note("this is the demo, in %s", demo);
	return demo ?: file_default_state_dir();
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

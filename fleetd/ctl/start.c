/* The verb that starts a job of any plugin. */
#include "fleetd/ctl/follow.h"
#include "fleetd/ctl/verbs.h"

#include <string.h>

/* A value is JSON if it reads as JSON, and else text: 20 is a number, and 007 and north are not. */
static void read_argument(const struct ctl *ctl, const char *operand, json_t *args)
{
	size_t length = strcspn(operand, "=");

	if (!length || !operand[length])
		usage_error(ctl->program, "'%s' is not KEY=VALUE", operand);
	if (json_object_getn(args, operand, length))
		usage_error(ctl->program, "%.*s is given twice", (int)length, operand);

	const char *text = operand + length + 1;
	json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);

	if (!value && (*text == '[' || *text == '{'))
		usage_error(ctl->program, "the value in '%s' is not proper JSON", operand);
	if (json_object_setn_new(args, operand, length, value ? value : json_string(text)) != 0)
		usage_error(ctl->program, "an argument is not UTF-8");
}

json_t *ctl_arguments(const struct ctl *ctl, char **operands)
{
	json_t *args = json_object();

	for (; *operands; operands++)
		read_argument(ctl, *operands, args);
	return args;
}

int ctl_start(struct ctl *ctl)
{
	bool wait = false;
	const struct flag flags[] = {
		{ "wait", NULL, "follow it; the exit status tells how it ended", .target = &wait },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	json_t *args = ctl_arguments(ctl, ctl->operands + 2);

	return follow_new_job(ctl, ctl->operands[0], ctl_name(ctl, "plugin", ctl->operands[1]),
			      args, wait);
}

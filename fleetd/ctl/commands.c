/* The verbs that command one vehicle. The limits are the API's to judge. */
#include "fleetd/ctl/await.h"
#include "fleetd/ctl/place.h"
#include "fleetd/ctl/verbs.h"

#include <math.h>
#include <stdlib.h>

/* Longer than the API takes to say that a vehicle did not answer. */
enum { COMMAND_TIMEOUT_MS = 40000 };

struct waiting {
	bool no_wait;
	double timeout_s, within;
};

#define WAIT_FLAGS(waiting)                                                                  \
	{ "no-wait", NULL, "return once the vehicle has taken the command",                  \
	  .target = &(waiting).no_wait },                                                    \
	{                                                                                    \
		"timeout", "SECONDS", "how long to wait", flag_number, &(waiting).timeout_s, \
			"600", .min = 0.1, .max = 86400                                      \
	}
#define WITHIN_FLAG(waiting)                                                       \
	{                                                                          \
		"within", "METRES", "this near also counts as there", flag_number, \
			&(waiting).within, .min = 0.1, .max = 1000                 \
	}

/* Takes over `args`. */
static json_t *send_command(struct ctl *ctl, const char *name, json_t *args)
{
	char path[96];

	TEXT_SET(path, "/drones/%s/%s", ctl_vehicle(ctl, ctl->operands[0]), name);

	json_t *answer = ctl_call(ctl, &(struct fleet_request){ HTTP_POST, path, args,
								.timeout_ms = COMMAND_TIMEOUT_MS });

	json_decref(args);
	return answer;
}

static int command(struct ctl *ctl, const char *name, json_t *args)
{
	ctl_show(ctl, send_command(ctl, name, args), words_print_message);
	return EXIT_SUCCESS;
}

static int command_and_wait(struct ctl *ctl, enum command_kind kind, json_t *args,
			    const struct waiting *waiting)
{
	bool home = kind == COMMAND_RETURN_HOME;
	struct goal goal = {
		.kind = kind,
		.north = home ? 0 : json_get_number(args, "north"),
		.east = home ? 0 : json_get_number(args, "east"),
		.altitude = json_get_number(args, "altitude"),
		.within = waiting->within,
		.point = point_from_json(args),
	};

	if (waiting->no_wait)
		return command(ctl, command_names[kind], args);

	json_t *answer = send_command(ctl, command_names[kind], args);

	goal.task = json_get_integer(answer, "task");
	if (!ctl->json)
		words_print_message(answer);
	json_decref(answer);
	return goal_await(ctl, ctl->operands[0], &goal, waiting->timeout_s);
}

int ctl_takeoff(struct ctl *ctl)
{
	json_t *args = json_object();
	struct waiting waiting = { 0 };
	const struct flag flags[] = {
		{ "alt", "METRES", "height above home", ctl_flag_argument, args, .fallback = "10" },
		WITHIN_FLAG(waiting),
		WAIT_FLAGS(waiting),
		{ 0 },
	};

	ctl_parse(ctl, flags);
	return command_and_wait(ctl, COMMAND_TAKEOFF, args, &waiting);
}

int ctl_goto(struct ctl *ctl)
{
	json_t *args = json_object();
	struct waiting waiting = { 0 };
	const struct flag flags[] = {
		{ "alt", "METRES", "height above home", ctl_flag_argument, .target = args },
		{ "heading", "DEGREES", "where to face", ctl_flag_argument, .target = args },
		{ "speed", "M/S", "speed over the ground", ctl_flag_argument, .target = args },
		WITHIN_FLAG(waiting),
		WAIT_FLAGS(waiting),
		{ 0 },
	};

	ctl_parse(ctl, flags);
	place_read_into(ctl, ctl->operands + 1, ctl_vehicle(ctl, ctl->operands[0]), args);
	return command_and_wait(ctl, COMMAND_GOTO, args, &waiting);
}

int ctl_orbit(struct ctl *ctl)
{
	json_t *args = json_object();
	bool anticlockwise = false;
	const struct flag flags[] = {
		{ "radius", "METRES", "of the circle", ctl_flag_argument, .target = args },
		{ "speed", "M/S", "speed over the ground", ctl_flag_argument, .target = args },
		{ "alt", "METRES", "height above home", ctl_flag_argument, .target = args },
		{ "ccw", NULL, "circle anticlockwise", .target = &anticlockwise },
		{ 0 },
	};

	ctl_parse(ctl, flags);
	place_read_into(ctl, ctl->operands + 1, ctl_vehicle(ctl, ctl->operands[0]), args);
	json_object_set_new(args, "clockwise", json_boolean(!anticlockwise));
	return command(ctl, "orbit", args);
}

int ctl_land(struct ctl *ctl)
{
	struct waiting waiting = { 0 };
	const struct flag flags[] = { WAIT_FLAGS(waiting), { 0 } };

	ctl_parse(ctl, flags);
	return command_and_wait(ctl, COMMAND_LAND, NULL, &waiting);
}

int ctl_home(struct ctl *ctl)
{
	struct waiting waiting = { 0 };
	const struct flag flags[] = { WITHIN_FLAG(waiting), WAIT_FLAGS(waiting), { 0 } };

	ctl_parse(ctl, flags);
	return command_and_wait(ctl, COMMAND_RETURN_HOME, NULL, &waiting);
}

int ctl_plain_command(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);
	return command(ctl, ctl->verb->name, NULL);
}

int ctl_kill(struct ctl *ctl)
{
	bool confirmed = false;
	const struct flag flags[] = { { "yes", NULL, "really do it", .target = &confirmed },
				      { 0 } };

	ctl_parse(ctl, flags);
	if (!confirmed)
		usage_error(ctl->program, "this cuts the motors, and an aircraft falls: add --yes");
	return command(ctl, "kill", NULL);
}

static void print_control(const json_t *answer)
{
	const char *controller = json_get_text(answer, "controller");

	if (*json_get_text(answer, "message"))
		screen_line(STYLE_PLAIN, "%s: %s.", words_member(answer, "drone"),
			    json_get_text(answer, "message"));
	screen_line(STYLE_PLAIN, "%s is held by %s.", words_member(answer, "drone"),
		    *controller ? controller : "nobody");
}

int ctl_control(struct ctl *ctl)
{
	static const char *const actions[] = { "take", "release", NULL };
	bool force = false;
	const struct flag flags[] = {
		{ "force", NULL, "also from another holder, whose job then ends",
		  .target = &force },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	int action = text_index(actions, ctl->operands[1]);

	if (action < 0)
		usage_error(ctl->program, "expected take or release, not '%s'", ctl->operands[1]);
	ctl_show(ctl,
		 ctl_send(ctl, action ? HTTP_DELETE : HTTP_POST, json_pack("{sb}", "force", force),
			  "/drones/%s/control", ctl_vehicle(ctl, ctl->operands[0])),
		 print_control);
	return EXIT_SUCCESS;
}

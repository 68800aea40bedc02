#include "fleetd/ctl/verbs.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const struct ctl_verb verbs[] = {
	{ "drones", NULL, 0, 0, "List the vehicles.", ctl_drones },
	{ "sites", NULL, 0, 0, "List the sites, and how their lines are doing.", ctl_sites },
	{ "status", "VEHICLE", 1, 1, "Show one vehicle in full.", ctl_status },
	{ "takeoff", "VEHICLE", 1, 1, "Climb to a height, and wait until it is there.",
	  ctl_takeoff },
	{ "goto", "VEHICLE PLACE", 2, 3, "Go to a place, and wait until it is there.", ctl_goto },
	{ "orbit", "VEHICLE PLACE", 2, 3, "Circle a place until the next command.", ctl_orbit },
	{ "hold", "VEHICLE", 1, 1, "Stop where it is, and pause its job.", ctl_plain_command },
	{ "resume", "VEHICLE", 1, 1, "Go on after a hold.", ctl_plain_command },
	{ "land", "VEHICLE", 1, 1, "Land, and wait until it has disarmed.", ctl_land },
	{ "home", "VEHICLE", 1, 1, "Return home, and wait until it has disarmed.", ctl_home },
	{ "arm", "VEHICLE", 1, 1, "Arm.", ctl_plain_command },
	{ "disarm", "VEHICLE", 1, 1, "Disarm.", ctl_plain_command },
	{ "kill", "VEHICLE", 1, 1, "Cut the motors at once.", ctl_kill },
	{ "control", "VEHICLE take|release", 2, 2, "Take control, or release it and end a stop.",
	  ctl_control },
	{ "start", "VEHICLE PLUGIN [KEY=VALUE...]", 2, INT_MAX, "Start a job of any plugin.",
	  ctl_start },
	{ "doctor", "VEHICLE", 1, 1, "Print the settings that an autopilot still needs.",
	  ctl_doctor },
	{ "param", "get VEHICLE [NAME] | save|compare VEHICLE FILE | set VEHICLE NAME VALUE", 1, 4,
	  "Read, save, compare or set a MAVLink vehicle's parameters.", ctl_param },
	{ "patrol", "VEHICLE [PLACE...]", 1, INT_MAX, "Fly a route, and follow it.", ctl_patrol },
	{ "route", "[list | save NAME PLACE... | show|remove NAME]", 0, INT_MAX,
	  "List, save or remove patrol routes.", ctl_route },
	{ "schedule", "[list | add NAME VEHICLE [PLACE...] | on|off|remove NAME]", 0, INT_MAX,
	  "List or change the patrols that start by themselves.", ctl_schedule },
	{ "dispatch", "PLACE|SIGHTING", 1, 2,
	  "Raise an incident, and send the closest able vehicle.", ctl_dispatch },
	{ "incidents",
	  "[list|status | show|send|resolve|cancel|reopen ID | set|endurance|hook|unhook ...]", 0,
	  INT_MAX, "List or change incidents, and how they are answered.", ctl_incidents },
	{ "all", "hold|home|release [VEHICLE...]", 1, INT_MAX,
	  "Hold, send home or release every vehicle.", ctl_all },
	{ "service", "in|out [VEHICLE...]", 1, INT_MAX,
	  "Take vehicles out of service, or put them back.", ctl_service },
	{ "fence", "[show | set FILE | clear]", 0, 2, "Show, set or clear the geofence.",
	  ctl_fence },
	{ "job", "VEHICLE|ID", 1, 1, "Show, follow or stop a job.", ctl_job },
	{ "mission",
	  "upload VEHICLE FILE | download VEHICLE [OUT] | show|save VEHICLE | convert IN OUT", 1, 3,
	  "Transfer an aircraft's mission, or convert a mission file.", ctl_mission },
	{ "flights", "VEHICLE|ID", 1, 1, "List a vehicle's or a job's flight logs.", ctl_flights },
	{ "export", "VEHICLE|ID [OUT]", 1, 2, "Write a flight log as GPX, KML, CSV or JSON.",
	  ctl_export },
	{ "cameras", NULL, 0, 0, "List the cameras and detectors.", ctl_cameras },
	{ "snapshot", "VEHICLE OUT", 2, 2, "Take a picture, as a JPEG.", ctl_snapshot },
	{ "sightings", "[VEHICLE]", 0, 1, "List what the detectors have seen lately.",
	  ctl_sightings },
	{ "rove", "list|watch|ping|send|drive|marker|object|logging|lighting|sethome VEHICLE ...",
	  2, INT_MAX, "Talk to a RoveComm rover's boards.", ctl_rove },
	{ "jobs", NULL, 0, 0, "List the jobs that have ended, or the active ones.", ctl_jobs },
	{ "log", NULL, 0, 0, "Show the activity log.", ctl_log },
	{ "events", "[VEHICLE]", 0, 1, "Follow what happens, as it happens.", ctl_events },
	{ "report", "[vehicle | plugin | day]", 0, 1, "Sum up the jobs that have ended.",
	  ctl_report },
	{ "web", NULL, 0, 0, "Print a link that signs a browser in to the command center.",
	  ctl_web },
	{ "me", NULL, 0, 0, "Show whose token this is.", ctl_me },
	{ "operators",
	  "[list | add NAME | role NAME ROLE | sites NAME SITES | token NAME | remove NAME]", 0, 3,
	  "List the operators, or change an account.", ctl_operators },
	{ "plugins", "[list | install FILE | remove ID | new ID]", 0, 2,
	  "List, install or remove plugins, or start writing one.", ctl_plugins },
	{ "backup", "FOLDER", 1, 1, "Copy the stored state, also while the stack runs.",
	  ctl_backup },
	{ "link", "[up | down] VEHICLE", 1, 2, "Show, connect or release a vehicle's link.",
	  ctl_link },
	{ "bus", "[modules | watch [TOPIC]]", 0, 2, "List the bus's modules, or watch its topics.",
	  ctl_bus },
};

static void print_help(void)
{
	puts("Usage: fleetctl VERB [FLAGS] [OPERANDS]\nWatches and commands a Muster fleet.\n");
	for (size_t i = 0; i < ARRAY_LEN(verbs); i++)
		printf("  %-10s  %s\n", verbs[i].name, verbs[i].summary);
	puts("\nA PLACE is 40,-12 in metres north and east of home, or 47.001,8.002 in degrees.\n"
	     "Every verb takes --json, --dir DIR, --api URL and --token-file FILE.\n"
	     "'fleetctl VERB --help' lists its operands and its own flags.");
}

/* Common flags may come before the verb. Returns argc if there is none. */
static int find_verb(int argc, char **argv)
{
	int at = 1;

	while (at < argc && argv[at][0] == '-')
		at += ctl_flag_takes_next(argv[at]) && at + 1 < argc ? 2 : 1;
	return at;
}

static int run_without_verb(int argc, char **argv)
{
	const char *last = argv[argc - 1];

	if (strcmp(last, "--version") == 0)
		printf("fleetctl %s\n", muster_version);
	else if (strcmp(last, "--help") == 0 || strcmp(last, "-h") == 0)
		print_help();
	else
		usage_error("fleetctl", "give a verb, such as drones");
	return EXIT_SUCCESS;
}

static int run_verb(int argc, char **argv, int at)
{
	struct ctl ctl = { .argc = argc - 1, .argv = argv };

	for (size_t i = 0; i < ARRAY_LEN(verbs); i++)
		if (strcmp(verbs[i].name, argv[at]) == 0)
			ctl.verb = &verbs[i];
	if (!ctl.verb)
		usage_error("fleetctl", "unknown verb '%s'", argv[at]);
	TEXT_SET(ctl.program, "fleetctl %s", ctl.verb->name);
	memmove(argv + at, argv + at + 1, (size_t)(argc - at) * sizeof(*argv));

	int status = ctl.verb->run(&ctl);

	ctl_finish(&ctl);
	return status;
}

int main(int argc, char **argv)
{
	/* The API speaks UTF-8, whatever the user's locale is. */
	setlocale(LC_CTYPE, "C.UTF-8");
	json_set_alloc_funcs(xmalloc, free);

	int at = find_verb(argc, argv);
	int status = at < argc ? run_verb(argc, argv, at) : run_without_verb(argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout))
		ctl_fail(EXIT_FAILURE, "cannot write the output: %m");
	return status;
}

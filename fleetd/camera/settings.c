/* Parses camerad's flags. */
#include "fleetd/camera/settings.h"

#include "fleetd/camera/fetch.h"
#include "libcommon/base/file.h"
#include "libcommon/camera/protocol.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

enum { MAX_URL_BYTES = 4096 };

/* Of the vehicle before any '='. `rest` is what follows that, or "". */
static struct camera_setup *setup_of(const struct flag *flag, const char *text, const char **rest,
				     struct error *error)
{
	struct camera_settings *settings = flag->target;
	size_t length = strcspn(text, "=");
	char name[NAME_SIZE + 1];

	*rest = text + length + (text[length] == '=');
	TEXT_SET(name, "%.*s", (int)length, text);
	if (!name_is_valid(name)) {
		error_set(error, "expected %s, where the vehicle is " NAME_RULE, flag->value);
		return NULL;
	}
	if (!table_get(&settings->setups, name))
		table_put(&settings->setups, name,
			  xmemdup(&(struct camera_setup){ .mount = MOUNT_DEFAULT },
				  sizeof(struct camera_setup)));
	return table_get(&settings->setups, name);
}

static bool set_source(struct camera_setup *setup, enum camera_source source, const char *address,
		       struct error *error)
{
	if (setup->source)
		return FAIL(error, "that vehicle has a camera already");
	setup->source = source;
	setup->address = xstrdup(address);
	return true;
}

/* A parser's refusal would repeat the value, which here may hold a password. */
static bool flag_url(const struct flag *flag, const char *text, struct error *error)
{
	const char *url;
	struct camera_setup *setup = setup_of(flag, text, &url, error);

	if (strpbrk(text, "@?"))
		usage_error(CAMERAD, "--url: anyone can read a command line, so a URL with a user, "
				     "password or query goes in a file: use --url-file");
	if (!setup || !fetch_check_url(url, error) || !set_source(setup, SOURCE_URL, url, error))
		usage_error(CAMERAD, "--url: %s", error->text);
	return true;
}

static bool take_url_text(struct camera_setup *setup, char *text, struct error *error)
{
	char *url = text + strspn(text, BLANKS), *end = url + strcspn(url, BLANKS);

	if (end[strspn(end, BLANKS)])
		return FAIL(error, "the file must hold one URL and nothing else");
	*end = '\0';
	return fetch_check_url(url, error) && set_source(setup, SOURCE_URL, url, error);
}

static bool flag_url_file(const struct flag *flag, const char *text, struct error *error)
{
	if (strstr(text, "://"))
		usage_error(CAMERAD, "--url-file takes the name of a file that holds the URL");

	const char *path;
	struct camera_setup *setup = setup_of(flag, text, &path, error);
	char *content = setup ? file_read_text(path, MAX_URL_BYTES, NULL, error) : NULL;
	bool ok = content && take_url_text(setup, content, error);

	free(content);
	return ok;
}

static bool flag_module(const struct flag *flag, const char *text, struct error *error)
{
	const char *id;
	struct camera_setup *setup = setup_of(flag, text, &id, error);

	return setup && set_source(setup, SOURCE_MODULE, id, error);
}

static bool flag_simulate(const struct flag *flag, const char *text, struct error *error)
{
	const char *rest;
	struct camera_setup *setup = setup_of(flag, text, &rest, error);

	return setup && (!*rest || FAIL(error, "expected only a vehicle")) &&
	       set_source(setup, SOURCE_SIMULATED, "", error);
}

/* Numbers with commas between. Returns how many, or 0 for anything else. */
static size_t read_numbers(const char *text, double *out, size_t most)
{
	char *copy = xstrdup(text), *rest = copy;
	size_t count = 0;
	bool ok = true;

	while (ok && rest)
		ok = count < most && text_to_number(strsep(&rest, ","), &out[count++]);
	free(copy);
	return ok ? count : 0;
}

static bool is_within(double value, double least, double most)
{
	return value >= least && value <= most;
}

static bool flag_mount(const struct flag *flag, const char *text, struct error *error)
{
	const char *rest;
	struct camera_setup *setup = setup_of(flag, text, &rest, error);
	double numbers[3] = { NAN, NAN, NAN };

	if (!setup)
		return false;
	if (read_numbers(rest, numbers, ARRAY_LEN(numbers)) < 2)
		return FAIL(error, "expected %s", flag->value);
	if (!is_within(numbers[0], -30, 90) || !is_within(numbers[1], 1, 150) || numbers[2] < 0.2 ||
	    numbers[2] > 50)
		return FAIL(error,
			    "the pitch is -30 to 90 degrees, the field of view 1 to 150, and "
			    "the height 0.2 to 50 m");
	setup->mount.pitch = numbers[0];
	setup->mount.hfov = numbers[1];
	setup->mount.above_ground = numbers[2];
	return true;
}

static bool flag_actor(const struct flag *flag, const char *text, struct error *error)
{
	struct scene *scene = flag->target;
	const char *colon = strchr(text, ':');
	double numbers[4] = { 0 };
	size_t count = colon ? read_numbers(colon + 1, numbers, ARRAY_LEN(numbers)) : 0;
	char label[NAME_SIZE];

	TEXT_SET(label, "%.*s", (int)strcspn(text, ":"), text);

	int kind = text_index(actor_names, label);
	struct geo_point centre = { numbers[0], numbers[1] };

	if (kind < 0 || (count != 2 && count != 4) || !geo_is_valid(centre))
		return FAIL(error, "expected %s, where the kind is person or car", flag->value);
	if (!is_within(numbers[2], 0, 1000) || !is_within(numbers[3], 0, 30))
		return FAIL(error, "the radius is 0 to 1000 m, and the speed 0 to 30 m/s");
	if (scene->count == SCENE_MAX_ACTORS)
		return FAIL(error, "there can be %d targets", SCENE_MAX_ACTORS);
	scene->actors[scene->count++] = (struct actor){ kind, centre, numbers[2], numbers[3] };
	return true;
}

void camera_settings_parse(struct camera_settings *settings, struct daemon *daemon, int argc,
			   char **argv)
{
	const struct flag flags[] = {
		{ "url", "VEHICLE=URL", "a camera that serves JPEG, PNG or MJPEG over HTTP",
		  flag_url, settings, .repeatable = true },
		{ "url-file", "VEHICLE=FILE", "the same, for a URL with a password or a query",
		  flag_url_file, settings, .repeatable = true },
		{ "module", "VEHICLE[=CAMERA]", "a camera of the vehicle's DroneEngage module",
		  flag_module, settings, .repeatable = true },
		{ "simulate", "VEHICLE", "a simulated camera and detector", flag_simulate, settings,
		  .repeatable = true },
		{ "mount", "VEHICLE=PITCH,HFOV[,HEIGHT]",
		  "degrees down and across (else 45,70); on a rover, also metres above the ground",
		  flag_mount, settings, .repeatable = true },
		{ "sim-target", "KIND:LAT,LON[,RADIUS,SPEED]",
		  "a person or car for simulated cameras, standing or going round the place",
		  flag_actor, &settings->scene, .repeatable = true },
		{ 0 },
	};

	daemon_parse(daemon, CAMERAD,
		     "Takes snapshots, and turns detections into tracks and sightings.", flags,
		     argc, argv);
}

static void free_setup(void *value)
{
	struct camera_setup *setup = value;

	free(setup->address);
	free(setup);
}

void camera_settings_clear(struct camera_settings *settings)
{
	table_clear(&settings->setups, free_setup);
}

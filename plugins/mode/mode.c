/* A mode's side of the heartbeat. */
#include "libcommon/base/clock.h"
#include "libcommon/base/params.h"
#include "libcommon/bus/client.h"
#include "libcommon/daemon/daemon.h"
#include "libcommon/daemon/log.h"
#include "libcommon/link/onboard.h"
#include "plugins/mode/muster_mode.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { IDLE_PERIOD_MS = 250, PERIOD_MS = 100, PATIENCE_MS = 400 };

struct muster_run {
	int64_t task;
	json_t *args;
	char *args_text;
	void *memory;
	struct muster_view view;
	struct geo_point home;
	int64_t led_ms; /* when it last heard that it leads, or 0 */

	int64_t offer;
	struct link_target target;
	double progress;
	enum onboard_state state;
	char text[REASON_SIZE];
};

struct host {
	const struct muster_mode *mode;
	char link[BUS_NAME_SIZE];
	struct bus *bus;
	struct event *timer;
	struct muster_run *run;
	char logged_state[sizeof(struct error)];
};

/* What a mode calls */

const struct muster_view *muster_mode_view(const struct muster_run *run)
{
	return &run->view;
}

const char *muster_mode_args(const struct muster_run *run)
{
	return run->args_text;
}

double muster_mode_number(struct muster_run *run, const char *name, double fallback, double least,
			  double most)
{
	const json_t *given = json_object_get(run->args, name);
	double value;

	if (!given || json_is_null(given))
		return fallback;
	if (params_number(given, &value) && value >= least && value <= most)
		return value;
	muster_mode_fail(run, "%s must be a number from %g to %g", name, least, most);
	return fallback;
}

void muster_mode_offer(struct muster_run *run, struct muster_offer target)
{
	if (run->state != ONBOARD_WORKING)
		return;
	run->offer++;
	run->target = (struct link_target){
		.point = geo_point_at(run->home, (struct geo_offset){ target.north, target.east }),
		.height = target.height == 0 ? NAN : target.height,
		.speed = target.speed == 0 ? NAN : target.speed,
	};
	run->view.arrived = false;
	run->view.refusal = NULL;
}

void muster_mode_say(struct muster_run *run, double progress, const char *format, ...)
{
	va_list args;

	if (run->state != ONBOARD_WORKING)
		return;
	run->progress = progress;
	va_start(args, format);
	text_vformat(run->text, sizeof(run->text), format, args);
	va_end(args);
}

void muster_mode_finish(struct muster_run *run)
{
	if (run->state == ONBOARD_WORKING)
		run->state = ONBOARD_FINISHED;
}

void muster_mode_fail(struct muster_run *run, const char *format, ...)
{
	va_list args;

	if (run->state != ONBOARD_WORKING)
		return;
	run->state = ONBOARD_FAILED;
	va_start(args, format);
	text_vformat(run->text, sizeof(run->text), format, args);
	va_end(args);
}

/* Runs */

static struct muster_run *run_new(const struct muster_mode *mode, const json_t *selected)
{
	struct muster_run *run = NEW(struct muster_run);
	json_t *args = json_object_get(selected, "args");

	run->task = json_get_integer(selected, "task");
	run->args = json_is_object(args) ? json_incref(args) : json_object();
	run->args_text = json_to_text(run->args);
	run->memory = xcalloc(1, mode->memory_size + 1);
	return run;
}

static void run_free(struct muster_run *run)
{
	if (!run)
		return;
	json_decref(run->args);
	free(run->args_text);
	free(run->memory);
	free(run);
}

static void look(struct muster_run *run, const json_t *selected)
{
	int64_t now_ms = clock_now_ms();
	struct telemetry seen;
	struct error error;

	if (!shape_read_known(telemetry_shape, json_object_get(selected, "telemetry"), now_ms,
			      &seen, &error))
		log_warning("the link's telemetry is malformed: %s", error.text);

	struct geo_offset place = geo_offset_from(seen.home.point, seen.position.point);
	bool leads = json_get_bool(selected, "leads");
	bool refused = run->offer && json_get_integer(selected, "refused") == run->offer;
	int64_t led_for_ms = leads && run->led_ms ? now_ms - run->led_ms : 0;

	run->home = seen.home.point;
	run->led_ms = leads ? now_ms : 0;
	run->view = (struct muster_view){
		.north = place.north,
		.east = place.east,
		.height = seen.height.above_home,
		.lat = seen.position.point.lat,
		.lon = seen.position.point.lon,
		.heading = seen.attitude.heading,
		.speed = seen.motion.speed,
		.battery = seen.battery.percent,
		.flies = !json_has_text(selected, "kind", "rover"),
		.hovers = json_get_bool(selected, "hovers"),
		.reach = json_get_number(selected, "reach"),
		.seconds = run->view.seconds + (double)led_for_ms / 1000,
		.arrived = run->offer && json_get_integer(selected, "reached") == run->offer,
		.refusal = refused ? json_get_text(selected, "refusal") : NULL,
	};
}

static void follow(struct host *host, const json_t *selected)
{
	struct muster_run *run = host->run;

	if (run && run->task != json_get_integer(selected, "task")) {
		run_free(run);
		run = host->run = NULL;
	}
	if (!json_is_object(selected))
		return;
	if (!run) {
		host->run = run_new(host->mode, selected);
		look(host->run, selected);
		host->mode->start(host->run, host->run->memory);
		return;
	}
	look(run, selected);
	if (run->state == ONBOARD_WORKING && (run->led_ms || run->view.refusal))
		host->mode->step(run, run->memory);
}

/* The heartbeat */

static void log_state_change(struct host *host, const struct bus_reply *reply)
{
	bool ok = json_get_bool(reply->json, "ok");
	const char *state = ok ? (host->run ? "selected" : "registered")
			    : reply->outcome == BUS_ANSWERED ? json_get_text(reply->json, "message")
							     : bus_outcome_text(reply->outcome);

	if (strcmp(state, host->logged_state) != 0)
		log_info("%s at %s: %s%s", host->mode->name, host->link,
			 ok ? "" : "waiting: ", state);
	TEXT_SET(host->logged_state, "%s", state);
}

static void on_reply(void *context, const struct bus_reply *reply)
{
	struct host *host = context;

	if (reply->outcome == BUS_ANSWERED)
		follow(host, json_object_get(reply->json, "selected"));
	log_state_change(host, reply);
	timer_after(host->timer, host->run ? PERIOD_MS : IDLE_PERIOD_MS);
}

static json_t *requests_of(const struct muster_run *run)
{
	const struct link_target *target = &run->target;

	return json_pack("{sI ss so so s{sI so so so so}}", "task", (json_int_t)run->task, "state",
			 onboard_state_names[run->state], "text", json_foreign_text(run->text),
			 "progress", json_number_or_null(run->progress), "target", "offer",
			 (json_int_t)run->offer, "lat", json_number_or_null(target->point.lat),
			 "lon", json_number_or_null(target->point.lon), "height",
			 json_number_or_null(target->height), "speed",
			 json_number_or_null(target->speed));
}

static void beat(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct host *host = context;
	const struct bus_request request = { .to = host->link,
					     .verb = ONBOARD_VERB,
					     .timeout_ms = PATIENCE_MS,
					     .on_reply = on_reply,
					     .context = host };
	json_t *body = json_pack("{ss so}", "name", host->mode->name, "version",
				 json_foreign_text(host->mode->version));

	if (host->run)
		json_object_update_new(body, requests_of(host->run));
	bus_request_json(host->bus, &request, body);
}

int muster_mode_main(const struct muster_mode *mode, int argc, char **argv)
{
	const char *program = basename(argv[0]), *vehicle = NULL;
	const struct flag flags[] = {
		{ "vehicle", "NAME", "the vehicle, whose link runs on this machine", flag_name,
		  &vehicle, .required = true },
		{ 0 },
	};
	struct host host = { .mode = mode };
	struct daemon daemon;

	daemon_parse(&daemon, program, mode->summary ? mode->summary : "An onboard mode.", flags,
		     argc, argv);
	if (!mode->name || !mode_name_is_valid(mode->name) || mode_name_is_reserved(mode->name))
		log_fatal("a mode's name is " MODE_NAME_RULE ", and not a built-in mode's");
	if (!mode->start || !mode->step)
		log_fatal("a mode needs both start and step");
	daemon_start(&daemon);
	TEXT_SET(host.link, "link.%s", vehicle);

	char title[2 * NAME_SIZE + 4];

	TEXT_SET(title, "%s on %s", mode->name, vehicle);
	host.bus = bus_open(daemon.base, &(struct bus_options){ .dir = daemon.dir,
								.class_name = ONBOARD_CLASS,
								.version = mode->version,
								.title = title });
	host.timer = must(evtimer_new(daemon.base, beat, &host));
	timer_after(host.timer, 0);
	daemon_ready("offers %s to %s", mode->name, vehicle);
	daemon_run(&daemon);
	bus_close(host.bus);
	event_free(host.timer);
	run_free(host.run);
	daemon_finish(&daemon);
	return EXIT_SUCCESS;
}

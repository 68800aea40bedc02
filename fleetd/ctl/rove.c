/* The verb for a RoveComm rover, and those of its parts that command it. */
#include "fleetd/ctl/rove.h"

#include "fleetd/ctl/place.h"
#include "fleetd/ctl/poll_timer.h"
#include "fleetd/ctl/screen.h"
#include "fleetd/ctl/verbs.h"
#include "libcommon/rove/protocol.h"

#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { FRAME_PERIOD_MS = 100, RENEW_PERIOD_S = 10, CALL_TIMEOUT_MS = 45000 };

json_t *rove_call(const struct rove_job *job, enum http_method method, const char *route,
		  json_t *body)
{
	char path[128];

	TEXT_SET(path, "/drones/%s/rove/%s", job->rover, route);

	json_t *answer =
		ctl_call(job->ctl, &(struct fleet_request){ method, path, body,
							    .timeout_ms = CALL_TIMEOUT_MS });

	json_decref(body);
	return answer;
}

static void print_message(const json_t *answer)
{
	screen_line(STYLE_PLAIN, "%s", json_get_text(answer, "message"));
}

static int post(const struct rove_job *job, const char *route, json_t *body)
{
	ctl_show(job->ctl, rove_call(job, HTTP_POST, route, body), print_message);
	return EXIT_SUCCESS;
}

static json_t *text_of(const struct rove_job *job, const char *word)
{
	json_t *text = json_string(word);

	if (!text)
		usage_error(job->ctl->program, "an operand is not UTF-8");
	return text;
}

/* As texts, which keep every digit and may be labels. */
static json_t *list_of(const struct rove_job *job, char **words)
{
	json_t *list = json_array();

	for (; *words; words++)
		json_array_append_new(list, text_of(job, *words));
	return list;
}

static json_t *split_at_commas(const struct rove_job *job, char *text)
{
	json_t *list = json_array();

	for (const char *word; (word = strsep(&text, ","));)
		json_array_append_new(list, text_of(job, word));
	return list;
}

/* Takes over the frame. If this process dies or stalls, the link ends the stream by itself. */
static int stream(const struct rove_job *job, const char *route, json_t *frame)
{
	json_t *grant = rove_call(job, HTTP_POST, route, json_object());
	struct poll_timer timer = poll_timer_fixed(FRAME_PERIOD_MS);
	double renewed_s = 0;

	poll_timer_end_on_signal(SIGINT);
	poll_timer_end_on_signal(SIGTERM);
	json_object_set(frame, "grant", json_object_get(grant, "grant"));
	do {
		if (poll_timer_seconds(&timer) - renewed_s >= RENEW_PERIOD_S) {
			json_decref(rove_call(job, HTTP_POST, route, json_incref(grant)));
			renewed_s = poll_timer_seconds(&timer);
		}
		json_decref(rove_call(job, HTTP_POST, "frame", json_incref(frame)));
	} while (poll_timer_sleep(&timer, job->seconds > 0 ? job->seconds : INFINITY));
	json_decref(rove_call(job, HTTP_DELETE, route, grant));
	json_decref(frame);
	ctl_show(job->ctl, json_pack("{sb ss}", "ok", true, "message", "the stream has ended"),
		 print_message);
	return EXIT_SUCCESS;
}

static int send_packet(const struct rove_job *job)
{
	json_t *body = json_pack("{so so sb so*}", "packet", text_of(job, job->operands[0]),
				 "values", list_of(job, job->operands + 1), "tcp", job->tcp, "rate",
				 job->rate > 0 ? json_real(job->rate) : NULL);

	if (job->rate == 0 && job->seconds > 0)
		usage_error(job->ctl->program, "--seconds needs --rate");
	if (job->rate == 0)
		return post(job, "send", body);
	json_decref(rove_call(job, HTTP_POST, "send", body));
	return stream(job, "repeat", json_object());
}

static int drive(const struct rove_job *job)
{
	double left, right;

	if (!text_to_number(job->operands[0], &left) || !text_to_number(job->operands[1], &right) ||
	    fabs(left) > 1 || fabs(right) > 1)
		usage_error(job->ctl->program, "LEFT and RIGHT must each be -1 to 1");
	return stream(job, "drive", json_pack("{sf sf}", "left", left, "right", right));
}

static int search(const struct rove_job *job)
{
	struct geo_point place = place_read_degrees(job->ctl, job->operands, job->rover);

	return post(job, "leg",
		    json_pack("{ss sf sf so* so}", "kind", job->ctl->operands[0], "lat", place.lat,
			      "lon", place.lon, "target",
			      job->target ? text_of(job, job->target) : NULL, "radius",
			      json_number_or_null(job->radius)));
}

static int set_logging(const struct rove_job *job)
{
	return post(job, "logging", json_pack("{so}", "levels", list_of(job, job->operands)));
}

static int set_lighting(const struct rove_job *job)
{
	static const char *const keys[] = { "color", "brightness", "state", "text", NULL };
	json_t *body = json_object();

	for (char **operand = job->operands; *operand; operand++) {
		char *value = *operand;
		const char *key = strsep(&value, "=");

		if (!value || text_index(keys, key) < 0)
			usage_error(job->ctl->program,
				    "expected color=R,G,B, brightness=N, state=LABEL or text=TEXT");
		json_object_set_new(body, key,
				    strcmp(key, "color") == 0 ? split_at_commas(job, value)
							      : text_of(job, value));
	}
	return post(job, "lighting", body);
}

static int set_home(const struct rove_job *job)
{
	return post(job, "home", json_object());
}

static const struct action {
	const char *name, *operands;
	int least, most;
	const char *flags; /* those that it takes */
	int (*run)(const struct rove_job *job);
} actions[] = {
	{ "list", "[BOARD]", 0, 1, "", rove_list },
	{ "watch", "[BOARD|PACKET]", 0, 1, "count", rove_follow },
	{ "ping", "BOARD", 1, 1, "count", rove_ping },
	{ "send", "PACKET [VALUE...]", 1, INT_MAX, "tcp rate seconds", send_packet },
	{ "drive", "LEFT RIGHT", 2, 2, "seconds", drive },
	{ "marker", "PLACE", 1, 2, "target radius", search },
	{ "object", "PLACE", 1, 2, "target radius", search },
	{ "logging", "CONSOLE FILE ROVECOMM", 3, 3, "", set_logging },
	{ "lighting", "SETTING=VALUE...", 1, 4, "", set_lighting },
	{ "sethome", "", 0, 0, "", set_home },
};

static void check_use(const struct rove_job *job, const struct action *action)
{
	const struct {
		const char *name;
		bool given;
	} flags[] = {
		{ "count", job->count > 0 },	   { "tcp", job->tcp },
		{ "rate", job->rate > 0 },	   { "seconds", job->seconds > 0 },
		{ "target", job->target != NULL }, { "radius", !isnan(job->radius) },
	};
	int count = 0;

	while (job->operands[count])
		count++;
	if (count < action->least || count > action->most)
		usage_error(job->ctl->program, "expected %s VEHICLE %s", action->name,
			    action->operands);
	for (size_t i = 0; i < ARRAY_LEN(flags); i++)
		if (flags[i].given && !strstr(action->flags, flags[i].name))
			usage_error(job->ctl->program, "%s takes no --%s", action->name,
				    flags[i].name);
}

int ctl_rove(struct ctl *ctl)
{
	struct rove_job job = { .ctl = ctl, .radius = NAN };
	const struct flag flags[] = {
		{ "count", "N", "watch, ping: end after this many", flag_integer, &job.count,
		  .min = 1, .max = INT_MAX },
		{ "tcp", NULL, "send: by TCP", NULL, &job.tcp, .required = false },
		{ "rate", "HZ", "send: repeat it", flag_number, &job.rate, .min = 0.1,
		  .max = ROVE_MAX_HZ },
		{ "seconds", "S", "send, drive: for this long, not until interrupted", flag_number,
		  &job.seconds, .min = 0.1, .max = 86400 },
		{ "target", "LABEL", "marker, object: which one", flag_text, &job.target,
		  .required = false },
		{ "radius", "METRES", "marker, object: how far to search", flag_number, &job.radius,
		  .min = 0, .max = ROVE_MAX_SEARCH_M },
		{ 0 },
	};

	ctl_parse(ctl, flags);
	for (size_t i = 0; i < ARRAY_LEN(actions); i++) {
		if (strcmp(actions[i].name, ctl->operands[0]) != 0)
			continue;
		job.rover = ctl_vehicle(ctl, ctl->operands[1]);
		job.operands = ctl->operands + 2;
		check_use(&job, &actions[i]);
		return actions[i].run(&job);
	}
	usage_error(ctl->program, "expected %s", ctl->verb->operands);
}

#include "broker/sitelink/envoy.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/table.h"
#include "libcommon/bus/site.h"
#include "libcommon/daemon/log.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

enum {
	LINE_REPORT_MS = 1000,
	/* A site whose brokerd has just started needs a moment to hear from all its links. */
	SWEEP_AFTER_MS = 4000,
	SWEEP_FOR_MS = 1000,
	MAX_TOPICS = 65536,
	COMPLAINT_MS = 30000,
};

struct passed {
	TAILQ_ENTRY(passed) link;
	struct bus_call *call;
	int64_t id;
};

struct envoy {
	struct embassy *embassy;
	char site[NAME_SIZE], subject[SUBJECT_SIZE];
	struct event *tick, *silence;
	struct bus *bus; /* NULL while the site is out of reach */

	/* The site's last beat. */
	int64_t boot, stamp_ms, heard_ms, round_trip_ms;
	struct clock_gap gap;

	int64_t session, offset, began_ms;
	bool whole, swept;
	struct table topics; /* those that the session has brought */
	struct bus_subscription *sweep;
	int64_t sweep_ends_ms, reported_ms, complained_ms;

	TAILQ_HEAD(, passed) passed;
	int64_t last_id;
};

bool envoy_is_in_reach(const struct envoy *envoy)
{
	return envoy->bus;
}

static struct echo echo_now(const struct envoy *envoy)
{
	return (struct echo){ envoy->boot, envoy->stamp_ms, clock_now_ms() - envoy->heard_ms };
}

static void send_beat(const struct envoy *envoy, struct echo echo)
{
	const struct wire_message beat = { .kind = WIRE_CENTRE_BEAT,
					   .boot = envoy->embassy->boot,
					   .stamp_ms = clock_now_ms(),
					   .echo = echo,
					   .session = envoy->session,
					   .offset = envoy->offset };

	line_send_wire(envoy->embassy->quick, envoy->subject, &beat);
}

static void complain(struct envoy *envoy, const char *what, const char *why)
{
	if (envoy->complained_ms && clock_now_ms() - envoy->complained_ms < COMPLAINT_MS)
		return;
	envoy->complained_ms = clock_now_ms();
	log_error("site %s %s: %s", envoy->site, what, why);
}

void envoy_hear_nonsense(struct envoy *envoy, const char *why)
{
	complain(envoy, "is not understood", why);
}

/* Requests */

/* Frees it, and returns its call. */
static struct bus_call *take_call(struct envoy *envoy, struct passed *passed)
{
	struct bus_call *call = passed->call;

	TAILQ_REMOVE(&envoy->passed, passed, link);
	free(passed);
	return call;
}

static void give_up_calls(struct envoy *envoy, int64_t due_by_ms, enum bus_outcome outcome)
{
	for (struct passed *passed = TAILQ_FIRST(&envoy->passed), *next; passed; passed = next) {
		next = TAILQ_NEXT(passed, link);
		if (passed->call->deadline_ms <= due_by_ms)
			bus_decline(take_call(envoy, passed), outcome);
	}
}

static void on_call(void *context, struct bus_call *call)
{
	struct envoy *envoy = context;
	struct wire_message request = { .kind = WIRE_REQUEST,
					.boot = envoy->embassy->boot,
					.echo = echo_now(envoy),
					.id = ++envoy->last_id,
					.timeout_ms = call->deadline_ms - clock_now_ms(),
					.urgent = call->urgent,
					.payload = call->payload,
					.length = call->length };

	TEXT_SET(request.verb, "%s", call->verb);
	if (!line_send_wire(envoy->embassy->quick, envoy->subject, &request)) {
		bus_decline(call, BUS_NO_LINE);
		return;
	}

	struct passed *passed = NEW(struct passed);

	passed->call = call;
	passed->id = request.id;
	TAILQ_INSERT_TAIL(&envoy->passed, passed, link);
}

static void hear_reply(struct envoy *envoy, const struct wire_message *reply)
{
	struct passed *passed = TAILQ_FIRST(&envoy->passed);

	while (passed && passed->id != reply->id)
		passed = TAILQ_NEXT(passed, link);
	if (!passed || reply->echo.boot != envoy->embassy->boot)
		return;
	if (reply->outcome == BUS_ANSWERED)
		bus_answer(take_call(envoy, passed), reply->payload, reply->length);
	else
		bus_decline(take_call(envoy, passed), reply->outcome);
}

/* State */

static void end_sweep(struct envoy *envoy)
{
	bus_unsubscribe(envoy->sweep);
	envoy->sweep = NULL;
}

static void begin_session(struct envoy *envoy)
{
	end_sweep(envoy);
	table_clear(&envoy->topics, NULL);
	arc4random_buf(&envoy->session, sizeof(envoy->session));
	envoy->session |= 1;
	envoy->offset = 0;
	envoy->began_ms = clock_now_ms();
	envoy->whole = envoy->swept = false;
}

/* What the session has not brought was cleared at the site while it was out of reach. */
static void on_swept(void *context, const struct bus_message *message)
{
	struct envoy *envoy = context;
	char site[NAME_SIZE];
	const char *topic = site_of_topic(message->topic, site);

	if (message->retained && !message->cleared && !table_get(&envoy->topics, topic) &&
	    strcmp(topic, SITE_LINE_TOPIC) != 0)
		bus_clear(envoy->bus, message->topic);
}

static void sweep(struct envoy *envoy, int64_t now_ms)
{
	char pattern[BUS_TOPIC_SIZE];

	if (envoy->sweep && now_ms >= envoy->sweep_ends_ms)
		end_sweep(envoy);
	if (envoy->swept || !envoy->whole || now_ms - envoy->began_ms < SWEEP_AFTER_MS ||
	    !bus_is_connected(envoy->bus))
		return;
	TEXT_SET(pattern, SITE_PREFIX "%s.>", envoy->site);
	envoy->sweep = bus_subscribe(envoy->bus, pattern, on_swept, envoy);
	envoy->sweep_ends_ms = now_ms + SWEEP_FOR_MS;
	envoy->swept = true;
}

static void publish(struct envoy *envoy, const struct bus_message *value, int64_t now_ms)
{
	char topic[BUS_TOPIC_SIZE];
	/* To the bus, a stamp of 0 means now. */
	int64_t stamp_ms = MIN(value->stamp_ms + envoy->gap.ms, now_ms) ?: -1;

	if (snprintf(topic, sizeof(topic), SITE_PREFIX "%s.%s", envoy->site, value->topic) >=
	    (int)sizeof(topic))
		return;
	envoy->embassy->values++;
	if (!value->retained) {
		bus_publish(envoy->bus, topic, value->payload, value->length);
	} else if (value->cleared) {
		table_remove(&envoy->topics, value->topic);
		bus_clear(envoy->bus, topic);
	} else if (envoy->topics.count < MAX_TOPICS || table_get(&envoy->topics, value->topic)) {
		table_put(&envoy->topics, value->topic, envoy);
		(value->orphaned ? bus_retain_orphan : bus_retain)(
			envoy->bus, topic, value->payload, value->length, stamp_ms);
	} else {
		complain(envoy, "is shown in part", "it has too many topics");
	}
}

static void hear_state(struct envoy *envoy, const struct wire_message *batch)
{
	struct reader in = reader_of(batch->payload, batch->length);
	struct bus_message value;
	int64_t now_ms = clock_now_ms();

	if (!envoy->bus || batch->boot != envoy->boot || batch->session != envoy->session)
		return;
	if (batch->offset != envoy->offset) {
		log_info("some state of site %s was lost; asking for all of it", envoy->site);
		envoy->embassy->restarts++;
		begin_session(envoy);
		return;
	}
	while (wire_next_topic(&in, &value))
		if (wire_carries(value.topic, value.retained))
			publish(envoy, &value, now_ms);
	envoy->offset += (int64_t)batch->length;
	envoy->whole = batch->whole;
	if (batch->length)
		send_beat(envoy, (struct echo){ envoy->boot, batch->stamp_ms, 0 });
}

/* Coming and going */

static void leave(struct envoy *envoy)
{
	give_up_calls(envoy, NEVER, BUS_LINE_LOST);
	end_sweep(envoy);
	bus_close(envoy->bus);
	envoy->bus = NULL;
	envoy->session = envoy->offset = 0;
	event_del(envoy->tick);
	event_del(envoy->silence);
}

static void on_silence(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct envoy *envoy = context;

	log_warning("site %s is cut off", envoy->site);
	leave(envoy);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct envoy *envoy = context;
	int64_t now_ms = clock_now_ms();
	char topic[BUS_TOPIC_SIZE];

	give_up_calls(envoy, now_ms, BUS_TIMED_OUT);
	sweep(envoy, now_ms);
	if (now_ms - envoy->reported_ms >= LINE_REPORT_MS) {
		envoy->reported_ms = now_ms;
		TEXT_SET(topic, SITE_PREFIX "%s." SITE_LINE_TOPIC, envoy->site);
		bus_retain_json(
			envoy->bus, topic,
			json_pack("{sI}", "round_trip_ms", (json_int_t)envoy->round_trip_ms),
			envoy->heard_ms);
	}
	timer_after(envoy->tick, BEAT_MS);
}

static void arrive(struct envoy *envoy)
{
	char name[BUS_NAME_SIZE];

	log_info("site %s is in reach", envoy->site);
	TEXT_SET(name, SITE_PREFIX "%s", envoy->site);
	envoy->bus =
		bus_open(envoy->embassy->base, &(struct bus_options){ envoy->embassy->dir, name,
								      SITE_CLASS, .quiet = true });
	bus_serve(envoy->bus, NULL, on_call, envoy);
	envoy->gap = (struct clock_gap){ 0 };
	envoy->reported_ms = 0;
	begin_session(envoy);
	timer_after(envoy->tick, 0);
}

/* A beat counts only if it echoes a recent stamp of ours: it was not held up, and the site hears
 * us. Another boot is not listened to until this one has fallen silent, so two machines that were
 * given one name never share a command. */
static void hear_beat(struct envoy *envoy, const struct wire_message *beat)
{
	int64_t now_ms = clock_now_ms();
	bool fresh = beat->echo.boot == envoy->embassy->boot &&
		     now_ms - beat->echo.stamp_ms < SILENCE_MS;

	if (envoy->bus && beat->boot != envoy->boot) {
		if (now_ms - envoy->heard_ms < BEAT_MS)
			complain(envoy, "has a second sitelinkd", "only the first is heard");
		return;
	}
	if (fresh) {
		envoy->boot = beat->boot;
		envoy->stamp_ms = beat->stamp_ms;
		envoy->heard_ms = now_ms;
		envoy->round_trip_ms = MAX(now_ms - beat->echo.stamp_ms - beat->echo.held_ms, 0);
		if (!envoy->bus)
			arrive(envoy);
		clock_gap_learn(&envoy->gap, beat, now_ms);
		timer_after(envoy->silence, SILENCE_MS);
	}
	send_beat(envoy, (struct echo){ beat->boot, beat->stamp_ms, 0 });
}

void envoy_hear(struct envoy *envoy, const struct wire_message *message)
{
	if (message->kind == WIRE_SITE_BEAT)
		hear_beat(envoy, message);
	else if (message->kind == WIRE_STATE)
		hear_state(envoy, message);
	else if (message->kind == WIRE_REPLY)
		hear_reply(envoy, message);
}

struct envoy *envoy_new(struct embassy *embassy, const char *site)
{
	struct envoy *envoy = NEW(struct envoy);

	envoy->embassy = embassy;
	TEXT_SET(envoy->site, "%s", site);
	TEXT_SET(envoy->subject, SUBJECT_DOWN_QUICK, site);
	TAILQ_INIT(&envoy->passed);
	envoy->tick = must(evtimer_new(embassy->base, on_tick, envoy));
	envoy->silence = must(evtimer_new(embassy->base, on_silence, envoy));
	return envoy;
}

void envoy_free(struct envoy *envoy)
{
	leave(envoy);
	table_clear(&envoy->topics, NULL);
	event_free(envoy->tick);
	event_free(envoy->silence);
	free(envoy);
}

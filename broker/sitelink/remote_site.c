#include "broker/sitelink/remote_site.h"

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
	LOG_PERIOD_MS = 30000,
};

struct forwarded_call {
	TAILQ_ENTRY(forwarded_call) link;
	struct bus_call *call;
	int64_t id;
};

struct remote_site {
	struct centre_context *shared;
	char site[NAME_SIZE], subject[SUBJECT_SIZE];
	struct event *tick, *silence;
	struct bus *bus; /* NULL while the site is out of reach */

	/* The site's last beat. */
	int64_t boot, stamp_ms, heard_ms, round_trip_ms;
	struct clock_gap gap;

	int64_t session, offset, began_ms;
	bool whole, swept;
	struct table topics; /* that the site has sent in this session */
	struct bus_subscription *sweep;
	int64_t sweep_ends_ms, reported_ms, logged_ms;

	TAILQ_HEAD(, forwarded_call) forwarded;
	int64_t last_id;
};

bool remote_site_is_in_reach(const struct remote_site *remote)
{
	return remote->bus;
}

static struct echo echo_now(const struct remote_site *remote)
{
	return (struct echo){ remote->boot, remote->stamp_ms, clock_now_ms() - remote->heard_ms };
}

static void send_beat(const struct remote_site *remote, struct echo echo)
{
	const struct wire_message beat = { .kind = WIRE_CENTRE_BEAT,
					   .boot = remote->shared->boot,
					   .stamp_ms = clock_now_ms(),
					   .echo = echo,
					   .session = remote->session,
					   .offset = remote->offset };

	line_send_wire(remote->shared->quick, remote->subject, &beat);
}

static void log_seldom(struct remote_site *remote, const char *what, const char *why)
{
	if (remote->logged_ms && clock_now_ms() - remote->logged_ms < LOG_PERIOD_MS)
		return;
	remote->logged_ms = clock_now_ms();
	log_error("site %s %s: %s", remote->site, what, why);
}

void remote_site_hear_malformed(struct remote_site *remote, const char *why)
{
	log_seldom(remote, "is not understood", why);
}

/* Requests */

/* Forgets the forwarded call, and returns the bus call to answer. */
static struct bus_call *take_call(struct remote_site *remote, struct forwarded_call *forwarded)
{
	struct bus_call *call = forwarded->call;

	TAILQ_REMOVE(&remote->forwarded, forwarded, link);
	free(forwarded);
	return call;
}

static void give_up_calls(struct remote_site *remote, int64_t due_by_ms, enum bus_outcome outcome)
{
	for (struct forwarded_call *forwarded = TAILQ_FIRST(&remote->forwarded), *next; forwarded;
	     forwarded = next) {
		next = TAILQ_NEXT(forwarded, link);
		if (forwarded->call->deadline_ms <= due_by_ms)
			bus_decline(take_call(remote, forwarded), outcome);
	}
}

static void on_call(void *context, struct bus_call *call)
{
	struct remote_site *remote = context;
	struct wire_message request = { .kind = WIRE_REQUEST,
					.boot = remote->shared->boot,
					.echo = echo_now(remote),
					.id = ++remote->last_id,
					.timeout_ms = call->deadline_ms - clock_now_ms(),
					.urgent = call->urgent,
					.payload = call->payload,
					.length = call->length };

	TEXT_SET(request.verb, "%s", call->verb);
	if (!line_send_wire(remote->shared->quick, remote->subject, &request)) {
		bus_decline(call, BUS_NO_LINE);
		return;
	}

	struct forwarded_call *forwarded = NEW(struct forwarded_call);

	forwarded->call = call;
	forwarded->id = request.id;
	TAILQ_INSERT_TAIL(&remote->forwarded, forwarded, link);
}

static void hear_reply(struct remote_site *remote, const struct wire_message *reply)
{
	struct forwarded_call *forwarded = TAILQ_FIRST(&remote->forwarded);

	while (forwarded && forwarded->id != reply->id)
		forwarded = TAILQ_NEXT(forwarded, link);
	if (!forwarded || reply->echo.boot != remote->shared->boot)
		return;
	if (reply->outcome == BUS_ANSWERED)
		bus_answer(take_call(remote, forwarded), reply->payload, reply->length);
	else
		bus_decline(take_call(remote, forwarded), reply->outcome);
}

/* State */

static void end_sweep(struct remote_site *remote)
{
	bus_unsubscribe(remote->sweep);
	remote->sweep = NULL;
}

static void begin_session(struct remote_site *remote)
{
	end_sweep(remote);
	table_clear(&remote->topics, NULL);
	arc4random_buf(&remote->session, sizeof(remote->session));
	remote->session |= 1;
	remote->offset = 0;
	remote->began_ms = clock_now_ms();
	remote->whole = remote->swept = false;
}

/* A topic that the site has not sent in this session was cleared there while it was out of reach.
 */
static void on_swept(void *context, const struct bus_message *message)
{
	struct remote_site *remote = context;
	char site[NAME_SIZE];
	const char *topic = site_of_topic(message->topic, site);

	if (message->retained && !message->cleared && !table_get(&remote->topics, topic) &&
	    strcmp(topic, SITE_LINE_TOPIC) != 0)
		bus_clear(remote->bus, message->topic);
}

static void sweep(struct remote_site *remote, int64_t now_ms)
{
	char pattern[BUS_TOPIC_SIZE];

	if (remote->sweep && now_ms >= remote->sweep_ends_ms)
		end_sweep(remote);
	if (remote->swept || !remote->whole || now_ms - remote->began_ms < SWEEP_AFTER_MS ||
	    !bus_is_connected(remote->bus))
		return;
	TEXT_SET(pattern, SITE_PREFIX "%s.>", remote->site);
	remote->sweep = bus_subscribe(remote->bus, pattern, on_swept, remote);
	remote->sweep_ends_ms = now_ms + SWEEP_FOR_MS;
	remote->swept = true;
}

static void publish(struct remote_site *remote, const struct bus_message *value, int64_t now_ms)
{
	char topic[BUS_TOPIC_SIZE];
	/* To the bus, a stamp of 0 means now. */
	int64_t stamp_ms = MIN(value->stamp_ms + remote->gap.ms, now_ms) ?: -1;

	if (snprintf(topic, sizeof(topic), SITE_PREFIX "%s.%s", remote->site, value->topic) >=
	    (int)sizeof(topic))
		return;
	remote->shared->values++;
	if (!value->retained) {
		bus_publish(remote->bus, topic, value->payload, value->length);
	} else if (value->cleared) {
		table_remove(&remote->topics, value->topic);
		bus_clear(remote->bus, topic);
	} else if (remote->topics.count < MAX_TOPICS || table_get(&remote->topics, value->topic)) {
		table_put(&remote->topics, value->topic, remote);
		(value->orphaned ? bus_retain_orphan : bus_retain)(
			remote->bus, topic, value->payload, value->length, stamp_ms);
	} else {
		log_seldom(remote, "is shown in part", "it has too many topics");
	}
}

static void hear_state(struct remote_site *remote, const struct wire_message *batch)
{
	struct reader in = reader_of(batch->payload, batch->length);
	struct bus_message value;
	int64_t now_ms = clock_now_ms();

	if (!remote->bus || batch->boot != remote->boot || batch->session != remote->session)
		return;
	if (batch->offset != remote->offset) {
		log_info("some state of site %s was lost; asking for all of it", remote->site);
		remote->shared->restarts++;
		begin_session(remote);
		return;
	}
	while (wire_next_topic(&in, &value))
		if (wire_carries(value.topic, value.retained))
			publish(remote, &value, now_ms);
	remote->offset += (int64_t)batch->length;
	remote->whole = batch->whole;
	if (batch->length)
		send_beat(remote, (struct echo){ remote->boot, batch->stamp_ms, 0 });
}

/* Connecting and disconnecting */

static void leave(struct remote_site *remote)
{
	give_up_calls(remote, NEVER, BUS_LINE_LOST);
	end_sweep(remote);
	bus_close(remote->bus);
	remote->bus = NULL;
	remote->session = remote->offset = 0;
	event_del(remote->tick);
	event_del(remote->silence);
}

static void on_silence(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct remote_site *remote = context;

	log_warning("site %s is cut off", remote->site);
	leave(remote);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct remote_site *remote = context;
	int64_t now_ms = clock_now_ms();
	char topic[BUS_TOPIC_SIZE];

	give_up_calls(remote, now_ms, BUS_TIMED_OUT);
	sweep(remote, now_ms);
	if (now_ms - remote->reported_ms >= LINE_REPORT_MS) {
		remote->reported_ms = now_ms;
		TEXT_SET(topic, SITE_PREFIX "%s." SITE_LINE_TOPIC, remote->site);
		bus_retain_json(
			remote->bus, topic,
			json_pack("{sI}", "round_trip_ms", (json_int_t)remote->round_trip_ms),
			remote->heard_ms);
	}
	timer_after(remote->tick, BEAT_MS);
}

static void arrive(struct remote_site *remote)
{
	char name[BUS_NAME_SIZE];

	log_info("site %s is in reach", remote->site);
	TEXT_SET(name, SITE_PREFIX "%s", remote->site);
	remote->bus =
		bus_open(remote->shared->base, &(struct bus_options){ remote->shared->dir, name,
								      SITE_CLASS, .quiet = true });
	bus_serve(remote->bus, NULL, on_call, remote);
	remote->gap = (struct clock_gap){ 0 };
	remote->reported_ms = 0;
	begin_session(remote);
	timer_after(remote->tick, 0);
}

/* A beat counts only if it echoes a recent stamp of ours: it was not held up, and the site hears
 * us. A second sitelinkd of this site is ignored until the first has fallen silent, so two machines
 * that were given one name never share a command. */
static void hear_beat(struct remote_site *remote, const struct wire_message *beat)
{
	int64_t now_ms = clock_now_ms();
	bool fresh = beat->echo.boot == remote->shared->boot &&
		     now_ms - beat->echo.stamp_ms < SILENCE_MS;

	if (remote->bus && beat->boot != remote->boot) {
		if (now_ms - remote->heard_ms < BEAT_MS)
			log_seldom(remote, "has a second sitelinkd", "only the first is heard");
		return;
	}
	if (fresh) {
		remote->boot = beat->boot;
		remote->stamp_ms = beat->stamp_ms;
		remote->heard_ms = now_ms;
		remote->round_trip_ms = MAX(now_ms - beat->echo.stamp_ms - beat->echo.held_ms, 0);
		if (!remote->bus)
			arrive(remote);
		clock_gap_learn(&remote->gap, beat, now_ms);
		timer_after(remote->silence, SILENCE_MS);
	}
	send_beat(remote, (struct echo){ beat->boot, beat->stamp_ms, 0 });
}

void remote_site_hear(struct remote_site *remote, const struct wire_message *message)
{
	if (message->kind == WIRE_SITE_BEAT)
		hear_beat(remote, message);
	else if (message->kind == WIRE_STATE)
		hear_state(remote, message);
	else if (message->kind == WIRE_REPLY)
		hear_reply(remote, message);
}

struct remote_site *remote_site_new(struct centre_context *shared, const char *site)
{
	struct remote_site *remote = NEW(struct remote_site);

	remote->shared = shared;
	TEXT_SET(remote->site, "%s", site);
	TEXT_SET(remote->subject, SUBJECT_DOWN_QUICK, site);
	TAILQ_INIT(&remote->forwarded);
	remote->tick = must(evtimer_new(shared->base, on_tick, remote));
	remote->silence = must(evtimer_new(shared->base, on_silence, remote));
	return remote;
}

void remote_site_free(struct remote_site *remote)
{
	leave(remote);
	table_clear(&remote->topics, NULL);
	event_free(remote->tick);
	event_free(remote->silence);
	free(remote);
}

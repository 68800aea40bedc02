/* Sends requests to the arbiters and to other clients of the bus, and passes their answers on. */
#include "fleetd/fleet/internal.h"
#include "fleetd/store/journal.h"
#include "libcommon/base/clock.h"
#include "libcommon/jobs/protocol.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TIMEOUT_MS = 10000, SLICE_NS = 100000 };

struct open_question {
	LIST_ENTRY(open_question) on_bus;
	STAILQ_ENTRY(open_question) answered;
	struct fleet *fleet;
	char site[NAME_SIZE];
	json_t *json;		 /* an arbiter's reply */
	struct jobs_reply reply; /* the same, and borrowed from that */
	fleet_answer_fn *done;
	void *context;
};

static void finish(struct open_question *open, const struct fleet_answer *answer)
{
	if (open->done)
		open->done(open->context, answer);
	json_decref(open->json);
	free(open);
}

static void finish_unanswered(struct open_question *open, bool sent, const char *cause)
{
	char message[256];

	if (sent)
		TEXT_SET(message, "no answer from jobd (%s): it may or may not have been done",
			 cause);
	else
		TEXT_SET(message, "not sent: %s", cause);
	finish(open, &(struct fleet_answer){ .status = 503, .message = message });
}

static void pass_on_answers(struct fleet *fleet, int64_t until_ns)
{
	while (!STAILQ_EMPTY(&fleet->answered) && clock_now_ns() < until_ns) {
		struct open_question *open = STAILQ_FIRST(&fleet->answered);
		const struct fleet_answer answer = {
			.status = jobs_reply_status(&open->reply),
			.message = open->reply.message,
			.arbiter_reply = &open->reply,
		};

		STAILQ_REMOVE_HEAD(&fleet->answered, answered);
		finish(open, &answer);
	}
}

/* One commit on a slow disk can release many answers at once. They are passed on in short slices of
 * time, so that a new command never waits for them all. */
static void on_answering(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct fleet *fleet = context;

	pass_on_answers(fleet, clock_now_ns() + SLICE_NS);
	if (!STAILQ_EMPTY(&fleet->answered))
		timer_after(fleet->answering, 0);
}

#define CUT_OFF "the site is cut off"

static bool found_site_cut_off(const struct open_question *open, enum bus_outcome outcome)
{
	return outcome == BUS_NO_CLIENT && fleet_site_is_cut_off(open->fleet, open->site);
}

static const char *cause_of(const struct open_question *open, enum bus_outcome outcome)
{
	if (found_site_cut_off(open, outcome))
		return CUT_OFF;
	switch (outcome) {
	case BUS_ANSWERED:
		return "its reply is malformed";
	case BUS_NO_BUS:
		return "brokerd is away";
	case BUS_NO_CLIENT:
		return "jobd is away";
	default:
		return bus_outcome_text(outcome);
	}
}

static void on_reply(void *context, const struct bus_reply *reply)
{
	struct open_question *open = context;
	char journal[ADDRESS_SIZE];

	LIST_REMOVE(open, on_bus);
	if (!jobs_read_reply(reply->json, &open->reply)) {
		finish_unanswered(open, !bus_outcome_not_delivered(reply->outcome),
				  cause_of(open, reply->outcome));
		return;
	}
	open->json = json_incref(reply->json);
	fleet_note_site(open->reply.job, open->site);
	fleet_hear_replied_control(open->fleet, open->site, &open->reply.control);
	journal_expect(open->fleet->journal, site_address(open->reply.journal, open->site, journal),
		       open->reply.number);
	if (STAILQ_EMPTY(&open->fleet->answered))
		event_active(open->fleet->answering, EV_TIMEOUT, 0);
	STAILQ_INSERT_TAIL(&open->fleet->answered, open, answered);
}

static void on_link_reply(void *context, const struct bus_reply *reply)
{
	struct open_question *open = context;
	struct fleet_answer answer = { .status = 503, .message = bus_outcome_text(reply->outcome) };

	if (json_is_object(reply->json))
		answer = (struct fleet_answer){ .status = 200,
						.message = json_get_text(reply->json, "message"),
						.reply = reply->json };
	else if (reply->outcome == BUS_NO_VERB)
		answer = (struct fleet_answer){ .status = 422,
						.message = "this kind of vehicle has none" };
	else if (found_site_cut_off(open, reply->outcome))
		answer.message = CUT_OFF;
	else if (reply->outcome == BUS_NO_CLIENT)
		answer.message = "its link is not running";
	answer.absent =
		reply->outcome == BUS_NO_CLIENT && !found_site_cut_off(open, reply->outcome);
	answer.bytes = reply->payload;
	answer.length = reply->length;
	LIST_REMOVE(open, on_bus);
	finish(open, &answer);
}

static struct bus_pending *request_bytes(struct bus *bus, const struct bus_request *request,
					 json_t *body)
{
	char *text = json_to_text(body);
	struct bus_pending *pending = bus_request(bus, request, text, strlen(text));

	free(text);
	json_decref(body);
	return pending;
}

/* NULL means that it has been answered, because fleetd is stopping. */
static struct open_question *open_question(struct fleet *fleet, const char *to,
					   fleet_answer_fn *done, void *context)
{
	struct open_question *open = NEW(struct open_question);

	*open = (struct open_question){ .fleet = fleet, .done = done, .context = context };
	TEXT_SET(open->site, "%s", site_of_client(to));
	if (!fleet->bus) {
		finish_unanswered(open, false, "fleetd is stopping");
		return NULL;
	}
	LIST_INSERT_HEAD(&fleet->questions, open, on_bus);
	return open;
}

void fleet_ask(struct fleet *fleet, const char *arbiter, struct jobs_request request,
	       fleet_answer_fn *done, void *context)
{
	struct open_question *open = open_question(fleet, arbiter, done, context);

	if (!open)
		return;

	/* The order of asking does not survive the way to another site, and jobd needs it. */
	if (*open->site) {
		request.asker = fleet->asker;
		request.sequence = ++fleet->last_sequence;
	}
	jobs_ask(fleet->bus, arbiter, &request, on_reply, open);
}

void fleet_ask_link(struct fleet *fleet, const struct fleet_question *question,
		    fleet_answer_fn *done, void *context)
{
	char name[NAME_SIZE], link[BUS_NAME_SIZE];
	const char *site = site_split_address(question->vehicle, name);

	TEXT_SET(link, "link.%s", name);
	fleet_ask_client(fleet, site ?: "", link, question, done, context);
}

void fleet_ask_client(struct fleet *fleet, const char *site, const char *client,
		      const struct fleet_question *question, fleet_answer_fn *done, void *context)
{
	const struct site_route route = site_route(site, client, question->verb);
	struct open_question *open = open_question(fleet, route.to, done, context);
	const struct bus_request request = { .to = route.to,
					     .verb = route.verb,
					     .timeout_ms =
						     question->timeout_ms ?: DEFAULT_TIMEOUT_MS,
					     .on_reply = on_link_reply,
					     .context = open };

	if (open)
		(question->unparsed ? request_bytes : bus_request_json)(fleet->bus, &request,
									question->body);
	else
		json_decref(question->body);
}

void fleet_start_asking(struct fleet *fleet, struct event_base *base)
{
	TEXT_SET(fleet->asker, "fleetd.%08x", arc4random());
	STAILQ_INIT(&fleet->answered);
	fleet->answering = must(evtimer_new(base, on_answering, fleet));
}

void fleet_abandon_questions(struct fleet *fleet)
{
	struct open_question *next = LIST_FIRST(&fleet->questions);

	pass_on_answers(fleet, NEVER);
	LIST_INIT(&fleet->questions);
	while (next) {
		struct open_question *open = next;

		next = LIST_NEXT(open, on_bus);
		finish_unanswered(open, true, "fleetd is stopping");
	}
}

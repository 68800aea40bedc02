/* Both ends of sitelinkd on one brokerd, with a stand-in for NATS. Each piece starts with a letter
 * for its subject. After a capital, the rest arrives as it is. Otherwise it is a message in words:
 * the numbers of read_message(), a verb, a newline and the payload. A "c" is a call to the site. */
#include "broker/bus/broker.h"
#include "broker/sitelink/centre.h"
#include "broker/sitelink/journal_receiver.h"
#include "broker/sitelink/local_site.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/site.h"
#include "test/fuzz/fuzz.h"

#include <ctype.h>
#include <event2/event.h>

enum { CENTRE_QUICK, CENTRE_BULK, SITE_QUICK, SITE_BULK, LINES };
enum { TURNS_PER_PIECE = 8 };

#define EVERY_BOOT INT64_C(0x0101010101010101)

struct line {
	struct line_options options;
};

static struct line lines[LINES];
static size_t opened;
static char receipt_subject[SUBJECT_SIZE];
static const char *dir;
static struct event_base *loop;

/* Boots and sessions are random, and a message that cannot guess them goes nowhere. */
void arc4random_buf(void *buffer, size_t size) /* NOLINT(readability-inconsistent-*) */
{
	memset(buffer, 1, size);
}

struct line *line_open(struct event_base *base UNUSED, const struct line_access *access UNUSED,
		       const struct line_options *options)
{
	lines[opened % LINES].options = *options;
	return &lines[opened++ % LINES];
}

void line_stop(struct line *line UNUSED)
{
}

void line_finish_library(void)
{
}

void line_free(struct line *line UNUSED)
{
}

bool line_is_up(const struct line *line UNUSED)
{
	return true;
}

bool line_send(struct line *line, const char *subject UNUSED, const char *reply,
	       const void *bytes UNUSED, size_t length UNUSED)
{
	if (line == &lines[SITE_BULK] && reply)
		TEXT_SET(receipt_subject, "%s", reply);
	return true;
}

bool line_send_wire(struct line *line UNUSED, const char *subject UNUSED,
		    const struct wire_message *message)
{
	struct wire_message again;
	struct error error;
	size_t length;
	uint8_t *bytes = wire_encode(message, &length);

	ck_assert_msg(wire_decode(bytes, length, &again, &error), "sent: %s", error.text);
	ck_assert(again.kind == message->kind && again.length == message->length);
	free(bytes);
	return true;
}

void fuzz_start(void)
{
	dir = test_folder();
	loop = must(event_base_new());
}

static void turn(int count)
{
	while (count--)
		event_base_loop(loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

/* Serves as jobd with a journal of two entries, and as fleetd. */
static void on_call(void *context UNUSED, struct bus_call *call)
{
	bus_answer_json(call, json_pack("{sb si s[{si}]}", "ok", true, "number", 2, "entries",
					"number", 2));
}

static void on_site_topic(void *context UNUSED, const struct bus_message *message)
{
	char site[NAME_SIZE];
	const char *topic = site_of_topic(message->topic, site);

	ck_assert_str_eq(site, "north");
	ck_assert(wire_carries(topic, message->retained) || strcmp(topic, SITE_LINE_TOPIC) == 0);
	ck_assert_int_le(message->stamp_ms, clock_now_ms());
}

static int64_t next_number(char **text, int64_t origin)
{
	return (int64_t)((uint64_t)strtoll(*text, text, 10) + (uint64_t)origin);
}

/* Stamps count from now, and boots and the session from the right one. */
static uint8_t *read_message(const struct reader *piece, size_t *length)
{
	char *text = fuzz_text(piece->at, piece->left), *at = text;
	struct wire_message message = { .kind = next_number(&at, 0) };

	message.urgent = message.whole = next_number(&at, 0);
	message.outcome = next_number(&at, 0);
	message.boot = next_number(&at, EVERY_BOOT);
	message.stamp_ms = next_number(&at, clock_now_ms());
	message.echo.boot = next_number(&at, EVERY_BOOT);
	message.echo.stamp_ms = next_number(&at, clock_now_ms());
	message.echo.held_ms = next_number(&at, 0);
	message.session = next_number(&at, EVERY_BOOT);
	message.offset = next_number(&at, 0);
	message.id = next_number(&at, 0);
	message.timeout_ms = next_number(&at, 0);
	at += strspn(at, " ");
	TEXT_SET(message.verb, "%.*s", (int)strcspn(at, "\n"), at);
	at += strcspn(at, "\n");
	at += *at == '\n';
	message.payload = at;
	message.length = piece->left - (size_t)(at - text);

	uint8_t *bytes = wire_encode(&message, length);

	free(text);
	return bytes;
}

static void deliver(int letter, const struct reader *piece)
{
	static const struct {
		char letter;
		int line;
		const char *subject;
	} routes[] = {
		{ 'u', CENTRE_QUICK, "muster.north.up.quick" },
		{ 'b', CENTRE_BULK, "muster.north.up.bulk" },
		{ 'n', CENTRE_BULK, "muster.local.up.bulk" },
		{ 'j', CENTRE_BULK, "muster.north.up.journal" },
		{ 'i', CENTRE_BULK, RECEIVER_INBOX },
		{ 'd', SITE_QUICK, "muster.north.down.quick" },
		{ 's', SITE_BULK, receipt_subject },
	};
	struct line_message heard = { .reply = "$JS.ACK.1", piece->at, piece->left };
	uint8_t *made = isupper(letter) ? NULL : read_message(piece, &heard.length);

	heard.bytes = made ?: heard.bytes;
	for (size_t i = 0; i < ARRAY_LEN(routes); i++) {
		const struct line_options *options = &lines[routes[i].line].options;

		heard.subject = routes[i].subject;
		if (routes[i].letter == tolower(letter))
			options->on_message(options->context, &heard);
	}
	free(made);
}

static struct bus *join(const char *name)
{
	struct bus *bus = bus_open(loop, &(struct bus_options){ dir, name, .class_name = "test" });

	bus_serve(bus, NULL, on_call, NULL);
	return bus;
}

void fuzz_one(const uint8_t *data, size_t size)
{
	static const struct line_access access = { 0 };
	static const struct bus_request call = { "site.north", "command", .timeout_ms = 1000 };
	struct error error;
	struct broker *broker = must(broker_new(loop, dir, 5000, &error));
	struct bus *arbiter = join("jobd"), *keeper = join(JOURNAL_KEEPER);
	struct centre *centre = centre_open(loop, dir, &access);
	struct local_site *local = local_site_open(loop, dir, "north", &access, 5);
	struct reader input = reader_of(data, size), piece;

	bus_subscribe(keeper, SITE_PREFIX ">", on_site_topic, NULL);
	bus_retain(arbiter, "vehicle.quad1.control", "{}", 2, 0);
	turn(4 * TURNS_PER_PIECE);
	while (fuzz_next_piece(&input, &piece)) {
		int letter = (int)read_le(&piece, 1);

		if (letter == 'c')
			bus_request(keeper, &call, piece.at, piece.left);
		else
			deliver(letter, &piece);
		turn(TURNS_PER_PIECE);
	}
	local_site_close(local);
	centre_close(centre);
	bus_close(keeper);
	bus_close(arbiter);
	broker_free(broker);
}

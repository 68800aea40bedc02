/* The module port beside de_comm (where DE_COMM names it) and a relay that only copies datagrams.
 * One thread plays all the modules, with 32 messages in flight. */
#include "test/support/de_peer.h"
#include "test/support/network.h"
#include "test/support/process.h"
#include "test/support/quantile.h"

#include <assert.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define ADDRESS "127.0.0.1:60000"
#define HEAD(type) "{\"GU\":\"sender\",\"tg\":\"\",\"ty\":\"uv\",\"mt\":" #type ",\"ms\":"
#define SAMPLE                                                                            \
	HEAD(7001)                                                                        \
	"{\"la\":47.3977419,\"ln\":8.5455938,\"a\":488.25,\"r\":12.5,\"3D\":3,\"SC\":14," \
	"\"p\":\"gps\",\"s\":4.75,\"b\":271.5,\"c\":0.8,\"t\":1798777403123,\"note\":"    \
	"\"over the north farm\"}}"

enum { WINDOW = 32, MAX_FAN = 8, ROUNDS = 5, RUN_MS = 300, SLOT = 256, LONG = 1 << 20 };
enum who { OURS, DE_COMM, RELAY, CONTENDERS };
static const char *const names[] = { "brokerd", "de_comm", "bare relay" };

struct batch {
	struct mmsghdr headers[WINDOW * MAX_FAN];
	struct iovec pieces[WINDOW * MAX_FAN];
	char slots[WINDOW][SLOT];
};

static void point(struct batch *batch, int at, void *bytes, size_t length, struct address *to)
{
	batch->pieces[at] = (struct iovec){ bytes, length };
	batch->headers[at].msg_hdr = (struct msghdr){ .msg_name = to ? &to->any : NULL,
						      .msg_namelen = to ? to->length : 0,
						      .msg_iov = &batch->pieces[at],
						      .msg_iovlen = 1 };
}

static struct batch *inbox_new(void)
{
	struct batch *inbox = NEW(struct batch);

	for (int i = 0; i < WINDOW; i++)
		point(inbox, i, inbox->slots[i], SLOT, NULL);
	return inbox;
}

static _Noreturn void relay(int fd, struct de_peer **receivers, int fan)
{
	struct batch *in = inbox_new(), *out = NEW(struct batch);
	struct address to[MAX_FAN];

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int k = 0; k < fan; k++)
		to[k] = address_of_socket(receivers[k]->fd);
	for (int count; (count = recvmmsg(fd, in->headers, WINDOW, MSG_WAITFORONE, NULL)) > 0;) {
		for (int i = 0; i < count * fan; i++)
			point(out, i, in->slots[i / fan], in->headers[i / fan].msg_len,
			      &to[i % fan]);
		sendmmsg(fd, out->headers, count * fan, 0);
	}
	_exit(EXIT_FAILURE);
}

static struct process *start_broker(enum who who)
{
	const char *dir = test_folder();

	if (who == OURS)
		return process_start(dir, ARGS("brokerd", "--de-listen", ADDRESS));

	const char *config = test_file(
		dir, "config.json",
		"{\"module_id\":\"bench\",\"s2s_udp_listening_ip\":\"127.0.0.1\","
		"\"s2s_udp_listening_port\":\"60000\",\"s2s_udp_packet_size\":\"8192\","
		"\"auth_ip\":\"127.0.0.1\",\"auth_port\":19408,\"userName\":\"a\",\"accessCode\":"
		"\"a\","
		"\"unitID\":\"a\",\"groupID\":\"1\",\"unitDescription\":\"a\",\"logger_enabled\":"
		"false,"
		"\"logger_debug\":false,\"led_pins_enabled\":false,\"buzzer_pins_enabled\":false}");

	return process_spawn(dir, ARGS(getenv("DE_COMM"), "-c", config, "-b",
				       test_text("%s/de_comm.local", dir)));
}

static void enrol(struct de_peer *peer, const char *id, const char *types)
{
	WAIT_UNTIL((de_peer_introduce(peer, id, "gen", types), de_peer_poll(peer, 200)), 20);
}

static struct process *start(enum who who, struct de_peer **receivers, int fan)
{
	static struct process forked;
	struct process *broker = who == RELAY ? &forked : start_broker(who);

	for (int k = 0; k < fan; k++) {
		receivers[k] = de_peer_open(ADDRESS, NULL);
		if (who != RELAY)
			enrol(receivers[k], test_text("receiver%d", k), "[7001]");
	}
	if (who == RELAY) {
		struct de_peer *own = de_peer_open(ADDRESS, ADDRESS);

		forked.pid = fork();
		if (!forked.pid)
			relay(own->fd, receivers, fan);
		de_peer_close(own);
	}
	return broker;
}

static void stop(enum who who, struct process *broker, struct de_peer **receivers, int fan)
{
	if (who == RELAY && kill(broker->pid, SIGKILL) == 0)
		waitpid(broker->pid, NULL, 0);
	else
		process_kill(broker);
	for (int k = 0; k < fan; k++)
		de_peer_close(receivers[k]);
}

/* Returns the deliveries. A lost one would stall the window, which fails the run. */
static int64_t pump(struct de_peer *sender, struct de_peer **receivers, int fan, int lengths)
{
	static char datagram[] = "\xff\xff" SAMPLE "   ";
	struct batch *in = inbox_new(), *out = NEW(struct batch);
	int64_t sent = 0, got[MAX_FAN] = { 0 }, end_ms = clock_now_ms() + RUN_MS;
	int slowest = 0;

	_Static_assert(sizeof(SAMPLE) - 1 == 200, "the sample is 200 bytes long");
	for (int i = 0; i < WINDOW + lengths; i++)
		point(out, i, datagram, sizeof(SAMPLE) + 1 + i % lengths, &sender->broker);
	while (clock_now_ms() < end_ms) {
		sent += sendmmsg(sender->fd, out->headers + sent % lengths,
				 WINDOW - (sent - got[slowest]), 0);
		if (poll(&(struct pollfd){ receivers[slowest]->fd, POLLIN, 0 }, 1, 5000) != 1)
			ck_abort_msg("a message was lost");
		for (int k = 0; k < fan; k++) {
			int count =
				recvmmsg(receivers[k]->fd, in->headers, WINDOW, MSG_DONTWAIT, NULL);

			for (int i = 0; i < count; i++)
				got[k] += memcmp(in->slots[i], datagram, sizeof(SAMPLE) + 1) == 0;
		}
		for (int k = 0; k < fan; k++)
			slowest = got[k] < got[slowest] ? k : slowest;
	}
	free(in);
	free(out);
	return got[slowest] * fan;
}

static double median(double values[ROUNDS])
{
	return quantile(values, ROUNDS, 0.5);
}

static bool takes_part(enum who who)
{
	return who != DE_COMM || getenv("DE_COMM");
}

/* Messages of one length in a row can leave as one, so there are also cases where none can. */
static const struct shape {
	const char *name;
	int fan, lengths;
} shapes[] = {
	{ "200 B, 1 to 1", 1, 1 },
	{ "200 B, 1 to 8", MAX_FAN, 1 },
	{ "200-203 B, 1 to 1", 1, 4 },
	{ "200-203 B, 1 to 8", MAX_FAN, 4 },
};

START_TEST(short_messages)
{
	double rates[CONTENDERS][ROUNDS], costs[CONTENDERS][ROUNDS], memory[CONTENDERS];
	struct de_peer *receivers[MAX_FAN];
	const int fan = shapes[_i].fan;

	assert(fan > 0);
	network_isolate();
	for (int run = 0; run < ROUNDS * CONTENDERS; run++) {
		enum who who = run % CONTENDERS;

		if (!takes_part(who))
			continue;

		struct process *broker = start(who, receivers, fan);
		struct de_peer *sender = de_peer_open(ADDRESS, NULL);
		double cpu_s = process_cpu_s(broker);
		int64_t began_ns = clock_now_ns();
		double deliveries = (double)pump(sender, receivers, fan, shapes[_i].lengths);

		rates[who][run / CONTENDERS] =
			deliveries * 1e9 / (double)(clock_now_ns() - began_ns);
		costs[who][run / CONTENDERS] = (process_cpu_s(broker) - cpu_s) * 1e6 / deliveries;
		memory[who] = process_memory_mib(broker, "Rss");
		de_peer_close(sender);
		stop(who, broker, receivers, fan);
	}
	printf("\n%-17s %14s %12s %12s\n", shapes[_i].name, "deliveries/s", "CPU us each",
	       "resident MiB");
	for (enum who who = OURS; who < CONTENDERS; who++)
		if (takes_part(who))
			printf("%-17s %14.0f %12.2f %12.1f\n", names[who], median(rates[who]),
			       median(costs[who]), memory[who]);
		else
			printf("%-17s set DE_COMM to its binary\n", names[who]);
	fflush(stdout);
}
END_TEST

/* Sends a short message to another module behind the long one, and returns how long that took. */
static double race(struct de_peer *sender, struct de_peer *receiver, struct de_peer *other)
{
	struct pollfd waiting[] = { { receiver->fd, POLLIN, 0 }, { other->fd, POLLIN, 0 } };
	int64_t sent_ns = clock_now_ns();
	double delay_ms = 0;

	de_peer_send(sender, HEAD(7002) "{}}");
	while ((waiting[0].fd >= 0 || waiting[1].fd >= 0) && poll(waiting, 2, 3000) > 0) {
		if (waiting[1].revents && de_peer_poll(other, 0)) {
			delay_ms = (double)(clock_now_ns() - sent_ns) / 1e6;
			waiting[1].fd = -1;
		}
		if (waiting[0].revents && de_peer_poll(receiver, 0))
			waiting[0].fd = -1;
	}
	return delay_ms;
}

START_TEST(long_messages)
{
	static char message[LONG];

	network_isolate();
	for (size_t i = 0; i < LONG; i++)
		message[i] = (char)(i % 251);
	TEXT_SET(message, HEAD(7001) "{}}");
	printf("\n1 MiB, 1 to 1     %14s %12s %24s\n", "messages/s", "intact",
	       "another's delay, ms");
	for (enum who who = OURS; who < RELAY && takes_part(who); who++) {
		struct de_peer *peers[3];
		struct process *broker = start(who, peers, 1);
		double rates[ROUNDS], delays[ROUNDS];
		int intact = 0;

		peers[1] = de_peer_open(ADDRESS, NULL);
		peers[2] = de_peer_open(ADDRESS, NULL);
		for (int round = 0; round < ROUNDS; round++) {
			enrol(peers[0], "receiver0", "[7001]");
			enrol(peers[1], "other", "[7002]");

			int64_t began_ns = clock_now_ns();

			de_peer_send_bytes(peers[2], message, LONG, 200);
			delays[round] = race(peers[2], peers[0], peers[1]);
			rates[round] = 1e9 / (double)(clock_now_ns() - began_ns);
			intact += peers[0]->length == LONG &&
				  !memcmp(peers[0]->message, message, LONG);
		}
		printf("%-17s %14.2f %7d of %d %24.2f\n", names[who], median(rates), intact, ROUNDS,
		       median(delays));
		stop(who, broker, peers, 3);
	}
	fflush(stdout);
}
END_TEST

TEST_MAIN(300, EACH(short_messages, shapes), ONCE(long_messages))

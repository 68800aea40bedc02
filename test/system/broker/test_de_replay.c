/* Plays the modules' side of recordings of de_comm, and expects de_comm's side but for its faults.
 */
#include "libcommon/base/file.h"
#include "libcommon/base/table.h"
#include "libcommon/de/envelope.h"
#include "test/system/broker/de_rig.h"

#include <sodium.h>
#include <stdlib.h>

static const struct recording {
	const char *name;
	const char *withheld[6]; /* a part of each of de_comm's deliveries that was a fault */
	const char
		*added[4][2]; /* the peer, and a part of a message that de_comm failed to deliver */
} recordings[] = {
	{ .name = "routing" },
	{ .name = "special_types" },
	{ "chunks",
	  { ":799}", "310c17ccb3", ":183}", ":887}", ":577}" },
	  { { "bravo", ":384}" } } },
	{ "restart", { ":792}" }, { { "bravo2", ":60}" }, { "sub", ":113}" } } },
	{ "bad_input", .added = { { "x2", "COMM_MAIN" }, { "x2", ":891}" } } },
	{ "stock_clients", .added = { { "observer", "\"e\":\"node_mod-key\"" },
				      { "cpp", "\"e\":\"node_mod-key\"" },
				      { "python", "\"e\":\"node_mod-key\"" } } },
};

struct player {
	struct de_peer *peer;
	json_t *expected; /* messages, as strings that may hold any byte */
	char pending[1 << 15];
	size_t length;
};

static struct table players;
static json_t *sent_as_text;

/* The broker's key, start time and uplink state differ from run to run. */
static json_t *comparable(const char *bytes, size_t length)
{
	struct de_envelope envelope;

	if (de_envelope_parse(bytes, length, &envelope) || envelope.type != DE_TYPE_MODULE_ID)
		return json_stringn_nocheck(bytes, length);

	json_t *id = must(json_loadb(bytes, length, 0, NULL));

	for (const char *key = "eug"; *key; key++)
		ck_assert(json_object_deln(json_object_get(id, "ms"), key, 1) == 0);
	return id;
}

static bool holds(const char *bytes, size_t length, const char *part)
{
	return memmem(bytes, length, part, strlen(part));
}

static void expect(const struct recording *recording, struct player *player)
{
	size_t length = player->length;

	player->length = 0;
	for (const char *const *part = recording->withheld; *part; part++)
		if (holds(player->pending, length, *part))
			return;
	/* de_comm adds a NUL to text. */
	length -= json_object_getn(sent_as_text, player->pending, length - 1) != NULL;
	json_array_append_new(player->expected, comparable(player->pending, length));
}

static void play(const struct recording *recording, const json_t *row)
{
	const char *name = json_get_text(row, "peer"), *hex = json_get_text(row, "hex");
	struct player *player = table_get(&players, name);
	uint8_t datagram[1 << 14];
	size_t length;

	ck_assert(
		!sodium_hex2bin(datagram, sizeof(datagram), hex, strlen(hex), NULL, &length, NULL));
	if (!player) {
		player = NEW(struct player);
		player->peer = de_peer_open(de_rig.udp, NULL);
		player->expected = json_array();
		table_put(&players, name, player);
	}
	if (strcmp(json_get_text(row, "dir"), "to_broker") == 0) {
		de_peer_send_chunk(player->peer, datagram[0] | datagram[1] << 8, datagram + 2,
				   length - 2);
		if (!memchr(datagram + 2, 0, length - 2))
			json_object_setn_nocheck(sent_as_text, (char *)datagram + 2, length - 2,
						 json_true());
		return;
	}
	memcpy(player->pending + player->length, datagram + 2, length - 2);
	player->length += length - 2;
	if (datagram[1] == 0xff)
		expect(recording, player);
}

static void check(const struct recording *recording, const char *name, struct player *player)
{
	struct de_peer *peer = player->peer;
	size_t matched = 0, to_add = 0;

	for (size_t i = 0; recording->added[i][0]; i++)
		to_add += strcmp(recording->added[i][0], name) == 0;
	while (matched < json_array_size(player->expected) || to_add) {
		const char *message = de_peer_receive(peer);
		json_t *got = comparable(message, peer->length);
		bool same = json_equal(got, json_array_get(player->expected, matched)),
		     added = false;

		for (size_t i = 0; recording->added[i][0]; i++)
			added |= strcmp(recording->added[i][0], name) == 0 &&
				 holds(message, peer->length, recording->added[i][1]);
		ck_assert_msg(same || (added && to_add), "%s: %s got %.200s", recording->name, name,
			      message);
		matched += same;
		to_add -= !same;
		json_decref(got);
	}
	de_rig_status("rover1");
	ck_assert_msg(!de_peer_poll(peer, 10), "%s also got %.200s", name, peer->message);
}

START_TEST(a_recording_replays_to_the_same_deliveries)
{
	struct error error;
	char *text = file_read_text(test_text("test/fixtures/de/%s.jsonl", recordings[_i].name),
				    1 << 20, NULL, &error);

	ck_assert_msg(text, "%s", error.text);
	de_rig_start(ARGS("--de-id", "COMM_MAIN", "--de-party", "1200345"));
	sent_as_text = json_object();
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
		json_t *row = must(json_loads(line, 0, NULL));

		play(&recordings[_i], row);
		json_decref(row);
	}
	ck_assert_uint_ge(players.count, 2);
	TABLE_FOREACH(slot, &players) {
		struct player *player = slot->value;

		check(&recordings[_i], slot->key, player);
		json_decref(player->expected);
		de_peer_close(player->peer);
	}
	table_clear(&players, free);
	json_decref(sent_as_text);
	free(text);
	de_rig_finish();
}
END_TEST

TEST_MAIN(90, EACH(a_recording_replays_to_the_same_deliveries, recordings))

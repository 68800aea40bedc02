/* Read-only bus requests: the manifest with each entry's counters, recent packets, and metrics. */
#include "libcommon/base/clock.h"
#include "libcommon/bus/metrics.h"
#include "rovecommd/service/rovecommd.h"

#include <arpa/inet.h>
#include <stdlib.h>

static json_t *describe_entry(const struct rovecommd *rovecommd, const struct entry *entry,
			      int64_t now_ms)
{
	static const char *const sections[] = { "command", "telemetry", "error" };
	const struct entry_stats *stats = &rovecommd->entry_stats[entry->index];
	const char *danger = compose_danger(rovecommd->options.manifest, entry, NULL);
	json_t *mismatch =
		stats->mismatched
			? json_pack("{sI ss si}", "packets", (json_int_t)stats->mismatched, "type",
				    rove_type_names[stats->odd_type], "count", stats->odd_count)
			: NULL;

	return json_pack("{ss ss si ss si ss ss? sb sI so so? sI}", "name", entry->name, "section",
			 sections[entry->section], "id", entry->id, "type",
			 rove_type_names[entry->type], "count", entry->count, "comments",
			 entry->comments, "danger", danger, "locked",
			 danger && !rovecommd->options.unlocked[entry->index], "received",
			 (json_int_t)stats->received, "age_ms", age_to_json(stats->last_ms, now_ms),
			 "mismatch", mismatch, "misaddressed", (json_int_t)stats->misaddressed);
}

static json_t *describe_boards(const struct rovecommd *rovecommd, int64_t now_ms)
{
	const struct manifest *manifest = rovecommd->options.manifest;
	json_t *boards = json_array();

	for (size_t i = 0; i < manifest->board_count; i++) {
		const struct board *board = &manifest->boards[i];

		json_array_append_new(
			boards,
			json_pack("{ss ss so sb sO? s[]}", "name", board->name, "address",
				  inet_ntoa(board->address), "age_ms",
				  age_to_json(rovecommd->heard_ms[i], now_ms), "alive",
				  reported_within(rovecommd->heard_ms[i], now_ms, AGE_STALE_MS),
				  "enums", json_is_object(board->enums) ? board->enums : NULL,
				  "packets"));
	}
	for (size_t i = 0; i < manifest->entry_count; i++) {
		const struct entry *entry = manifest->entries[i];

		json_array_append_new(
			json_object_get(json_array_get(boards, entry->board->index), "packets"),
			describe_entry(rovecommd, entry, now_ms));
	}
	return boards;
}

static json_t *describe_counts(const struct rovecommd *rovecommd)
{
	const struct node_counts *counts = node_counts(rovecommd->node);
	json_t *json =
		json_pack("{sI sI sI sI sI sI}", "sent", (json_int_t)counts->sent, "unsent",
			  (json_int_t)counts->unsent, "unknown", (json_int_t)rovecommd->unknown,
			  "mismatched", (json_int_t)rovecommd->mismatched, "misaddressed",
			  (json_int_t)rovecommd->misaddressed, "unpublished",
			  (json_int_t)rovecommd->unpublished);

	for (int i = 0; i < ROVE_VERDICTS; i++)
		json_object_set_new(json, rove_verdict_names[i], json_integer(counts->verdicts[i]));
	return json;
}

static void on_describe(void *context, struct bus_call *call)
{
	const struct rovecommd *rovecommd = context;
	const struct manifest *manifest = rovecommd->options.manifest;

	bus_answer_json(call,
			json_pack("{sb si si sI so sO so}", "ok", true, "udp_port",
				  manifest->udp_port, "tcp_port", manifest->tcp_port, "subscribers",
				  (json_int_t)node_counts(rovecommd->node)->subscribers, "counts",
				  describe_counts(rovecommd), "skipped", manifest->warnings,
				  "boards", describe_boards(rovecommd, clock_now_ms())));
}

static void on_packets(void *context, struct bus_call *call)
{
	const struct rovecommd *rovecommd = context;
	const json_t *json = bus_call_json(call);
	const char *name = json_get_text(json, "packet");
	struct recent_query query = {
		.after = json_get_integer(json, "after"),
		.board = manifest_board(rovecommd->options.manifest, name),
	};
	struct error error;
	size_t length;

	if (*name && !query.board) {
		query.entry = manifest_find(rovecommd->options.manifest, name, &error);
		if (!query.entry) {
			rovecommd_answer(call, false, "%s", error.text);
			return;
		}
	}

	char *text = recent_answer(&rovecommd->recent, &query, clock_now_ms(), &length);

	bus_answer(call, text, length);
	free(text);
}

static void collect(void *context, struct metrics *metrics)
{
	json_t *counts = describe_counts(context);
	const char *fate;
	json_t *count;

	json_object_foreach(counts, fate, count) {
		metrics_counter(metrics, "rove_packets_total",
				"RoveComm packets, by what became of them.",
				json_number_value(count));
		metrics_label(metrics, "fate", fate);
	}
	json_decref(counts);
}

void rovecommd_serve_inquiries(struct rovecommd *rovecommd)
{
	bus_serve(rovecommd->bus, ROVE_VERB_DESCRIBE, on_describe, rovecommd);
	bus_serve(rovecommd->bus, ROVE_VERB_PACKETS, on_packets, rovecommd);
	bus_serve(rovecommd->bus, ROVE_VERB_PING, rovecommd_ping, rovecommd);
	bus_offer_metrics(rovecommd->bus, collect, rovecommd);
}

/* A team's manifest.json: its boards, and the packets and enums of each. Ids and layouts change
 * from year to year, so everything is found by name, without regard to case. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/base/table.h"
#include "libcommon/rove/packet.h"

#include <netinet/in.h>

enum { MANIFEST_NAME_SIZE = 64, MANIFEST_MAX_BYTES = 1 << 20, MANIFEST_MAX_BOARDS = 256 };

enum section { SECTION_COMMANDS, SECTION_TELEMETRY, SECTION_ERROR };
extern const char *const manifest_section_names[];

struct board {
	char name[MANIFEST_NAME_SIZE];
	size_t index;
	struct in_addr address;
	uint16_t tcp_port;
	const json_t *enums; /* or NULL */
};

struct entry {
	char name[2 * MANIFEST_NAME_SIZE]; /* Board.Entry */
	const char *short_name;
	size_t index;
	const struct board *board;
	enum section section;
	uint16_t id, count;
	enum rove_type type;
	const char *comments;
	struct entry *same_id; /* the next one, on another board */
};

struct system_ids {
	uint16_t ping, ping_reply, subscribe, unsubscribe;
};

struct manifest {
	struct board *boards;
	struct entry **entries;
	size_t board_count, entry_count;
	uint16_t udp_port, tcp_port;
	struct system_ids system;
	json_t *warnings; /* a text for each thing that was skipped */

	json_t *json;
	struct table by_id;
};

/* NULL, with the cause, if the file is no manifest at all. */
struct manifest *manifest_load(const char *path, struct error *error);
void manifest_free(struct manifest *manifest);

/* Each gives NULL if there is none. */
struct board *manifest_board(const struct manifest *manifest, const char *name);
const struct entry *manifest_entry(const struct manifest *manifest, const char *full_name);
const struct entry *manifest_first_with_id(const struct manifest *manifest, uint16_t id);

/* What an id means when it comes from this address. */
const struct entry *manifest_identify(const struct manifest *manifest, uint16_t id,
				      struct in_addr from);

/* For what users type: Board.Entry, or an entry's name or id where that is not ambiguous. */
const struct entry *manifest_find(const struct manifest *manifest, const char *text,
				  struct error *error);

/* Whether a packet has the entry's type and count, as far as boards keep to that. */
bool entry_matches(const struct entry *entry, const struct rove_packet *packet);

/* The value of a label, or of Enum.Label, among the enums of an entry's board. Where enums disagree
 * about a label, the one that the entry's comment names decides. */
bool entry_label_value(const struct entry *entry, const char *label, double *out,
		       struct error *error);

/* The label of a value in one of a board's enums, or NULL. */
const char *board_label(const struct board *board, const char *enum_name, double value);

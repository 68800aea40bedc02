/* Moves a mission, a fence or rally points to and from one vehicle, over a radio that loses
 * frames. An upload is done only when it has been read back. It knows no socket and no clock. */
#pragma once

#include "broker/mavlink/transfer/items.h"
#include "broker/mavlink/transfer/pace.h"

enum mav_transfer_state {
	MAV_TRANSFER_IDLE,
	MAV_TRANSFER_BUSY,
	MAV_TRANSFER_DONE,
	MAV_TRANSFER_FAILED,
};

enum mav_transfer_phase {
	MAV_PHASE_NONE,
	MAV_PHASE_OFFERING, /* we have sent the count */
	MAV_PHASE_SENDING,
	MAV_PHASE_COUNTING, /* we have asked for the count */
	MAV_PHASE_FETCHING,
};

enum mav_transfer_purpose { MAV_TO_DOWNLOAD, MAV_TO_UPLOAD, MAV_TO_CLEAR };

enum { MAV_FETCH_WINDOW = 5 };

/* A message that is repeated until it is answered. It is unused while `tries` is 0. */
struct mav_question {
	size_t seq;
	int tries;
	int64_t sent_ms;
};

/* Zero it and set `out`. */
struct mav_transfer {
	const struct mav_out *out;

	/* Of the latest upload or download. They stay until the next begins. */
	enum mav_transfer_state state;
	uint64_t number; /* rises with each, so that a caller can tell that its own was replaced */
	struct error error;
	bool is_unsupported;	/* it failed because the firmware has no such list */
	bool lacks_room;	/* why an upload failed */
	struct mav_items items; /* as the vehicle holds them, when it is done */

	/* What a half-written mission is replaced with. Each upload of a mission empties it, and
	 * its caller may then hand over a list. */
	struct mav_items fallback;

	struct mav_heartbeat vehicle; /* the latest */
	uint64_t uploads;	      /* rises whenever we may have changed what is stored */

	/* The rest is private. */
	enum mav_transfer_purpose purpose;
	enum mav_transfer_phase phase;
	int list, restarts, refusal;
	struct mav_items sent, read;
	size_t next_seq, fetched;
	struct mav_question questions[MAV_FETCH_WINDOW];
	struct mav_pace pace;
	int64_t progress_ms, heard_ms;
	bool has_fetched;
	int fetched_list;	  /* the vehicle may have missed the end of its download */
	int64_t marked_before_ms; /* the list's since_ms before this upload */
	struct {
		int64_t since_ms; /* 0 if the list is whole */
		uint64_t station_uploads;
	} half_written[MAV_LIST_COUNT];
};

/* Both replace whatever is under way. `list` is a MAV_MISSION_TYPE. The items are copied, and get
 * their seq and mission_type here. ArduPilot's item 0 is the caller's to add. No items clear the
 * list. */
void mav_transfer_upload(struct mav_transfer *transfer, int list,
			 const struct mav_mission_item_int *items, size_t count, int64_t now_ms);
void mav_transfer_download(struct mav_transfer *transfer, int list, int64_t now_ms);

/* Fails what is under way with this cause. A half-written list is then cleared. */
void mav_transfer_cancel(struct mav_transfer *transfer, const char *cause);

/* Takes every message of the vehicle, from its first heartbeat on. Step it afterwards. */
void mav_transfer_receive(struct mav_transfer *transfer, const struct mav_message *message,
			  int64_t now_ms);
int64_t mav_transfer_step(struct mav_transfer *transfer, int64_t now_ms);

/* Whether an upload has left part of a list that has yet to be cleared. It must not be flown. */
bool mav_transfer_is_half_written(const struct mav_transfer *transfer, int list);

/* An earlier process began to write the mission that long ago, and never finished. Call it once the
 * vehicle's heartbeat has come. */
void mav_transfer_inherit(struct mav_transfer *transfer, int64_t age_ms, int64_t now_ms);

void mav_transfer_close(struct mav_transfer *transfer);

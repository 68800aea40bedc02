/* The mission, fence and rally points that a vehicle holds: what is known of them, and reading and
 * writing them for an operator. It shares the driver's transfer, to whose patrols it gives way. It
 * knows no socket and no clock. */
#pragma once

#include "broker/mavlink/missions/convert.h"
#include "broker/mavlink/settings/query.h"
#include "broker/mavlink/transfer/transfer.h"

enum mav_stored_step {
	MAV_STORED_IDLE,
	MAV_STORED_WRITING,
	MAV_STORED_ENABLING, /* the fence */
	MAV_STORED_SETTLING, /* until it shows that it would fly the new mission from its start */
	MAV_STORED_READING,
};

/* Zero it, and set the first group. */
struct mav_stored {
	const struct link *link;
	struct mav_transfer *transfer;
	const bool *speaks_v2; /* version 1 has no fences or rally points */
	void (*done)(void *context, bool changed, bool ok, const char *message);
	void *context;

	/* What is known. */
	struct mav_plan held;
	bool is_known[MAV_LIST_COUNT];
	int64_t read_ms;
	uint64_t uploads, station_writes; /* as far as they are accounted for */
	struct mav_mission_current current;
	int64_t current_ms;

	/* The work in hand. */
	enum mav_stored_step step;
	bool changes, enables_fence;
	struct mav_plan work;
	size_t turn;		  /* in the order of the lists, or of the fence's parameters */
	uint64_t transfer_number; /* 0 until the transfer is ours */
	struct mav_query query;
	int64_t deadline_ms, written_ms, rewound_ms;
	char complaint[64]; /* the autopilot's, about the new mission */
};

/* Each starts work, which ends with a call of done(), or refuses and changes nothing. A read joins
 * what is under way, and gives way to a change. */
bool mav_stored_read(struct mav_stored *stored, int64_t now_ms, struct error *reason);

/* Writes those of the three lists that the file has, and leaves the others. NULL only reads, since
 * these firmwares keep all over a reboot. */
bool mav_stored_change(struct mav_stored *stored, struct mission_file *file, int64_t deadline_ms,
		       int64_t now_ms, struct error *reason);

/* Writes the fence, puts it in force, and reads both back. */
bool mav_stored_push_fence(struct mav_stored *stored, const struct mission_zone *zones,
			   size_t count, int64_t deadline_ms, int64_t now_ms, struct error *reason);

/* As in struct mission_driver. */
bool mav_stored_check(const struct mav_stored *stored, struct mission_file *file, json_t *answer,
		      struct error *reason);
json_t *mav_stored_describe(const struct mav_stored *stored, int64_t now_ms);

/* Takes every message of the vehicle. Step it after whoever else uses the transfer. */
void mav_stored_receive(struct mav_stored *stored, const struct mav_message *message,
			int64_t now_ms);
int64_t mav_stored_step(struct mav_stored *stored, int64_t now_ms);

/* After a reboot, or when another vehicle may have come. */
void mav_stored_restart(struct mav_stored *stored);
void mav_stored_close(struct mav_stored *stored);

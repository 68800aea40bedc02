/* Sets the target of NAV POSHOLD by writing item 255. iNAV acknowledges a write that it drops, and
 * item 255 reads as the position, so only item 254 shows that a target was taken. It is read on,
 * because the pilot's sticks move it too. */
#pragma once

#include "mspd/inav/scheduler.h"

#define TURNING_HEIGHT_M 15.0 /* the least at which a plane is made to circle unasked */

enum target_writer_stage {
	TARGET_IDLE,
	TARGET_WRITING,
	TARGET_READING,
	TARGET_SHOWN,
	TARGET_MOVED, /* by the pilot */
};

struct target_writer {
	struct aircraft *aircraft;
	struct scheduler *scheduler;
	struct source source, position_source;
	enum target_writer_stage stage;
	bool halts, has_target;
	struct link_target target;
	int reads, moved_reads;
	struct msp_waypoint shown;
	int64_t asked_ms, shown_ms, watched_ms;
	int64_t halt_ms; /* when a halt could first have been written, or 0 */
};

void target_writer_init(struct target_writer *writer, struct aircraft *aircraft,
			struct scheduler *scheduler);

/* Nothing is written unless the aircraft shows NAV POSHOLD and GCS NAV. A halt takes its place from
 * where the aircraft is by then. */
void target_writer_go(struct target_writer *writer, const struct link_target *target);
void target_writer_halt(struct target_writer *writer);
void target_writer_drop(struct target_writer *writer);

/* Whether it took the halt, and has come to rest unless it is a plane. */
bool target_writer_is_holding(const struct target_writer *writer);

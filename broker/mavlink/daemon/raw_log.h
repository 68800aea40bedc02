/* One vehicle's frames, both ways, as .tlog files for other ground stations to replay. Arming and
 * disarming start a new file. Over the budget, the oldest files of time on the ground go first. The
 * loop never waits for the disk. */
#pragma once

#include "libcommon/base/base.h"

struct raw_log;
struct worker;

struct raw_log *raw_log_open(struct worker *disk, const char *dir, const char *vehicle,
			     int64_t budget_bytes) NEVER_NULL;

/* What is left is on the disk once the worker has been drained. */
void raw_log_close(struct raw_log *log);

void raw_log_add(struct raw_log *log, const uint8_t *frame, size_t length);

/* Call at least once a second. */
void raw_log_step(struct raw_log *log, bool is_armed, int64_t now_ms);

/* A file that exists while a vehicle's mission is half written, so that a mavlinkd that was killed
 * during an upload clears that mission when it starts again. */
#pragma once

#include "broker/mavlink/transfer/transfer.h"
#include "libcommon/daemon/saver.h"

struct upload_mark {
	struct saver *saver;
	char *path;
	bool is_set;
	int64_t found_wall_ms; /* when an earlier process set it, or 0 once the transfer knows */
};

struct upload_mark upload_mark_open(struct worker *disk, const char *dir, const char *name);
void upload_mark_close(struct upload_mark *mark);

/* Call after whatever may have begun or ended an upload. */
void upload_mark_step(struct upload_mark *mark, struct mav_transfer *transfer, int64_t now_ms);

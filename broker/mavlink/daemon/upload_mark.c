#include "broker/mavlink/daemon/upload_mark.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <stdlib.h>
#include <sys/stat.h>

struct upload_mark upload_mark_open(struct worker *disk, const char *dir, const char *name)
{
	struct upload_mark mark = { .saver = saver_new_on(disk),
				    .path = xasprintf("%s/link.%s.upload", dir, name) };
	struct stat file;

	mark.is_set = stat(mark.path, &file) == 0;
	if (mark.is_set)
		mark.found_wall_ms = (int64_t)file.st_mtime * 1000;
	return mark;
}

void upload_mark_close(struct upload_mark *mark)
{
	saver_free(mark->saver);
	free(mark->path);
}

static void on_stored(UNUSED void *context, const struct error *error)
{
	if (error)
		log_warning("the mark of an upload was not updated: %s", error->text);
}

void upload_mark_step(struct upload_mark *mark, struct mav_transfer *transfer, int64_t now_ms)
{
	struct error ignored; /* a disk that is behind is asked again at the next step */

	if (!transfer->vehicle.autopilot)
		return;
	if (mark->found_wall_ms) {
		log_warning("%s: an upload was cut short when mavlinkd last stopped", mark->path);
		mav_transfer_inherit(transfer, clock_wall_ms() - mark->found_wall_ms, now_ms);
		mark->found_wall_ms = 0;
	}

	bool is_due = mav_transfer_is_half_written(transfer, MAV_MISSION_TYPE_MISSION);

	if (is_due != mark->is_set &&
	    saver_put(mark->saver, mark->path, is_due ? xstrdup("") : NULL, on_stored, NULL,
		      &ignored))
		mark->is_set = is_due;
}

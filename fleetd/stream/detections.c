/* /detections: each of camerad's frames as it comes. Only the newest matters, so a reader that is
 * behind skips some. */
#include "fleetd/fleet/fleet.h"
#include "fleetd/stream/internal.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/json_writer.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BACKLOG = 64 << 10 };

static bool wants(const struct stream_reader *reader, const struct drone *drone)
{
	const char *plugin = reader->detections.plugin;

	return reader_wants(reader, drone->site, drone->name) &&
	       (!*plugin || (drone_job_is_ours(drone) &&
			     strcmp(plugin, json_get_text(drone_job(drone), "plugin")) == 0));
}

static struct http_blob *frame_of(const struct drone *drone, const char *members, size_t length,
				  int64_t age_ms)
{
	struct json_writer out = { 0 };

	json_begin_object(&out, NULL);
	json_write_text(&out, "type", "detections");
	json_write_text(&out, "drone", drone->name);
	if (*drone->site)
		json_write_text(&out, "site", drone->site);
	json_write_raw(&out, NULL, members, length);
	json_write_fixed(&out, "age", (double)age_ms / 1000, 3);
	json_end_object(&out);
	return http_blob_new(out.text, out.length);
}

static void on_detections(void *context, const struct drone *drone)
{
	struct stream *stream = context;
	int64_t now_ms = clock_now_ms();
	struct http_blob *frame = NULL;
	struct stream_reader *reader;
	size_t length;
	const char *members = drone_detections(drone, now_ms, &length);

	if (!members)
		return;
	LIST_FOREACH(reader, &stream->detection_readers, link) {
		if (!wants(reader, drone) || websocket_backlog(reader->socket) >= MAX_BACKLOG)
			continue;
		if (!frame)
			frame = frame_of(drone, members, length,
					 now_ms - drone->detections_report.stamp_ms);
		websocket_send_shared(reader->socket, "", frame, "");
	}
	http_blob_release(frame);
}

void stream_detections(struct http_request *request, void *context)
{
	static const struct websocket_handlers handlers = { .on_end = reader_on_end };
	static const struct param params[] = {
		{ "drone", .type = PARAM_TEXT },
		{ "plugin", PARAM_TEXT, .max = NAME_SIZE - 1 },
		{ 0 },
	};
	struct stream *stream = ((struct fleetd *)context)->stream;
	const json_t *query = http_checked_query(request, params);
	char plugin[NAME_SIZE];

	if (!query)
		return;
	TEXT_SET(plugin, "%s", json_get_text(query, "plugin"));

	struct stream_reader *reader =
		reader_admit(stream, request, query, &stream->detection_readers, &handlers);

	if (reader)
		TEXT_SET(reader->detections.plugin, "%s", plugin);
}

void detection_readers_start(struct stream *stream)
{
	fleet_watch_detections(stream->fleetd->fleet, on_detections, stream);
}

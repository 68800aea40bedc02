/* Repeats an operator's packet at a fixed rate, as for manual driving. */
#include "rovecommd/rover/stream.h"

#include "libcommon/base/clock.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { ZEROS = 4 }; /* one may be lost */

static enum packet_kind packet_kind_of(const struct stream *stream)
{
	return packet_map_identify(stream->sender->packet_map, stream->composed.entry);
}

bool stream_drives(const struct stream *stream)
{
	return stream->running && (packet_kind_of(stream) == PACKET_DRIVE ||
				   packet_kind_of(stream) == PACKET_DRIVE_WHEELS);
}

void stream_end(struct stream *stream)
{
	if (stream->running && stream->by_tcp)
		stream->tcp_recall(stream->context);
	if (stream_drives(stream)) {
		stream->zeros_left = ZEROS;
		stream->hz = STREAM_DRIVE_HZ;
		stream->began_ms = 0;
	}
	stream->running = false;
}

bool stream_ask(struct stream *stream, int64_t grant, const struct composed *composed, double hz,
		bool by_tcp, int64_t now_ms, struct error *error)
{
	if (stream->running && (grant != stream->grant || now_ms >= stream->until_ms))
		stream_end(stream);
	if (grant == stream->grant && !stream->running)
		return FAIL(error, "the stream has ended: ask for a new grant");
	if (stream->running && (composed->entry != stream->composed.entry || hz != stream->hz ||
				by_tcp != stream->by_tcp))
		return FAIL(error, "only the values of a running stream can change");
	if (!stream->running) {
		if (stream->zeros_left)
			SEND_PACKET(stream->sender, packet_kind_of(stream), 0);
		stream->began_ms = 0;
		stream->zeros_left = 0;
	}
	stream->grant = grant;
	stream->running = true;
	stream->by_tcp = by_tcp;
	stream->hz = hz;
	stream->until_ms = now_ms + STREAM_LAPSE_MS;
	stream->composed.entry = composed->entry;
	stream->composed.packet = composed->packet;
	stream->composed.packet.bytes =
		memcpy(stream->composed.bytes, composed->bytes, composed->packet.length);
	return true;
}

static int64_t turn_ms(const struct stream *stream)
{
	return stream->began_ms + llround((double)stream->turns * 1000 / stream->hz);
}

int64_t stream_step(struct stream *stream, int64_t now_ms)
{
	const struct packet_sender *sender = stream->sender;

	if (stream->running && now_ms >= stream->until_ms)
		stream_end(stream);
	if (!stream->running && !stream->zeros_left)
		return NEVER;
	if (!stream->began_ms) {
		stream->began_ms = now_ms;
		stream->turns = 0;
	}
	if (now_ms >= turn_ms(stream)) {
		if (stream->running) {
			sender->sink(sender->context, stream->composed.entry,
				     &stream->composed.packet);
		} else {
			SEND_PACKET(sender, packet_kind_of(stream), 0);
			stream->zeros_left--;
		}
		/* Sends that were missed are skipped, not sent late. */
		while (now_ms >= turn_ms(stream))
			stream->turns++;
	}
	return stream->running ? MIN(turn_ms(stream), stream->until_ms) : turn_ms(stream);
}

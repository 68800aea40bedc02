/* The MAVLink and RTCM decoders, and the rules that judge what they find. Each piece is one read.
 * As few inputs have a good CRC, each is also sent as the payload of a message. */
#include "broker/mavlink/codec/signing.h"
#include "broker/mavlink/radio/sequence.h"
#include "broker/mavlink/radio/sharing.h"
#include "broker/mavlink/rtk/rtcm.h"
#include "test/fuzz/fuzz.h"

#include <sys/param.h>

struct receiver {
	struct mav_signer signer;
	struct mav_streams streams;
	struct sequence sequence;
	struct mission_turn turn;
	size_t framed_bytes;
};

static void check_signing(const struct mav_frame *frame)
{
	struct mav_signer signer = { .key = { { 1 } } };
	struct mav_streams streams = { 0 };
	uint8_t bytes[MAV_FRAME_MAX];
	struct mav_frame again;

	memcpy(bytes, frame->bytes, frame->length);
	ck_assert(mav_parse(bytes, mav_sign(&signer, bytes, frame->length), &again) == MAV_PARSED);
	ck_assert(frame->version == 1 || !frame->type ||
		  mav_verify(&signer, &streams, &again, 0) == MAV_SIGNATURE_GOOD);
}

static void on_frame(void *context, const struct mav_frame *frame)
{
	struct receiver *receiver = context;
	struct mav_message message, answer;

	receiver->framed_bytes += frame->length;
	check_signing(frame);
	mav_verify(&receiver->signer, &receiver->streams, frame, 0);
	sequence_hear(&receiver->sequence, frame, 1);
	mav_target_of(frame);
	mav_unpack(frame, &message);
	ck_assert(frame->type || sharing_effect_of(&message) == SHARING_OPERATES);
	sharing_effect_of(&message);
	sharing_refusal(&message, &answer);
	if (mission_turn_covers(frame->id))
		mission_turn_admit(&receiver->turn, frame, 1);
}

static void on_rtcm(UNUSED void *context, const uint8_t *bytes, size_t length)
{
	struct mav_message fragments[RTCM_MAX_FRAGMENTS];
	uint8_t sequence = 0;
	size_t count = rtcm_fragment(bytes, length, &sequence, fragments), total = 0;

	for (size_t i = 0; i < count; i++)
		total += fragments[i].gps_rtcm_data.len;
	ck_assert(total == length);
}

static void send_as_message(struct receiver *receiver, const uint8_t *data, size_t size)
{
	struct reader input = reader_of(data, size);
	struct mav_sender sender = { .speaks_v1 = read_le(&input, 1) & 1 };
	struct mav_message message = { .id = read_le(&input, 2) % 512 };
	uint8_t bytes[MAV_FRAME_MAX];
	struct mav_frame frame;

	if (size < 3 || !mav_type_of(message.id))
		return;
	memcpy(message.payload, data + 3, MIN(size - 3, sizeof(message.payload)));
	ck_assert(mav_parse(bytes, mav_encode(&sender, &message, bytes), &frame) == MAV_PARSED);
	ck_assert(memcmp(frame.payload, message.payload, frame.payload_length) == 0);
	on_frame(receiver, &frame);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct reader input = reader_of(data, size), piece;
	struct receiver receiver = { 0 };
	struct mav_decoder decoder = { 0 };
	struct rtcm_reader rtcm = { 0 };
	size_t fed = 0;

	while (fuzz_next_piece(&input, &piece)) {
		(size % 2 ? mav_decode_stream : mav_decode_datagram)(&decoder, piece.at, piece.left,
								     on_frame, &receiver);
		rtcm_read(&rtcm, piece.at, piece.left, on_rtcm, NULL);
		fed += piece.left;
		ck_assert(receiver.framed_bytes + decoder.noise_bytes + decoder.held == fed);
	}
	on_rtcm(NULL, data, MIN(size, RTCM_MAX_LENGTH));
	send_as_message(&receiver, data, size);
}

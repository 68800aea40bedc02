/* MSP's framing, which must not depend on where the bytes are cut, and every payload. */
#include "mspd/msp/payload.h"
#include "test/fuzz/fuzz.h"

#include <sys/param.h>

#define DECODE(name)                                                    \
	{                                                               \
		struct msp_##name value;                                \
		struct writer writer = writer_of(bytes, sizeof(bytes)); \
		if (msp_##name##_decode(frame, &value))                 \
			msp_##name##_encode(&value, &writer);           \
	}

/* NOLINTNEXTLINE(readability-function-*) */
static void decode_as_everything(const struct msp_frame *frame)
{
	static uint8_t bytes[MSP_MAX_PAYLOAD];

	MSP_PAYLOADS(DECODE)
}

static uint64_t digest_frames(const uint8_t *data, size_t size, size_t step)
{
	static struct msp_decoder decoder;
	static uint8_t bytes[MSP_MAX_FRAME];
	struct msp_frame frame;
	uint64_t digest = 0;

	msp_decoder_reset(&decoder);
	for (size_t at = 0; at < size; at += step) {
		struct reader input = reader_of(data + at, MIN(step, size - at));

		while (msp_decode(&decoder, &input, &frame)) {
			size_t length = msp_encode(&frame, bytes, sizeof(bytes));

			/* Version 1 has two ways to give a length. */
			ck_assert_msg(frame.v1 || memmem(data, size, bytes, length),
				      "a frame came out that did not go in");
			digest = digest * 31 + frame.function + frame.length + 1;
		}
	}
	return digest;
}

void fuzz_one(const uint8_t *data, size_t size)
{
	ck_assert(digest_frames(data, size, size) == digest_frames(data, size, 1 + size % 7));
	decode_as_everything(&(struct msp_frame){ .payload = data, .length = size });
}

#include "mspd/msp/frame.h"

enum {
	PREAMBLE = 3,	/* '$', version, direction */
	V1_JUMBO = 255, /* as a size: the true one follows the function, in 16 bits */
};

enum verdict { VERDICT_MORE, VERDICT_BAD, VERDICT_GOOD };

/* CRC-8/DVB-S2, four bits at a time. */
static uint8_t crc_add(uint8_t crc, uint8_t byte)
{
	static const uint8_t table[16] = { 0x00, 0xd5, 0x7f, 0xaa, 0xfe, 0x2b, 0x81, 0x54,
					   0x29, 0xfc, 0x56, 0x83, 0xd7, 0x02, 0xa8, 0x7d };

	crc ^= byte;
	crc = (uint8_t)(crc << 4) ^ table[crc >> 4];
	return (uint8_t)(crc << 4) ^ table[crc >> 4];
}

uint8_t msp_checksum(bool v1, const uint8_t *bytes, size_t length)
{
	uint8_t sum = 0;

	for (size_t i = 0; i < length; i++)
		sum = v1 ? sum ^ bytes[i] : crc_add(sum, bytes[i]);
	return sum;
}

size_t msp_encode(const struct msp_frame *frame, uint8_t *out, size_t capacity)
{
	struct writer writer = writer_of(out, capacity);

	if (frame->length > MSP_MAX_PAYLOAD || (frame->v1 && frame->function > UINT8_MAX))
		return 0;
	write_bytes(&writer, frame->v1 ? "$M" : "$X", 2);
	write_le(&writer, 1, frame->direction);
	if (frame->v1) {
		write_le(&writer, 1, frame->length < V1_JUMBO ? frame->length : V1_JUMBO);
		write_le(&writer, 1, frame->function);
	} else {
		write_le(&writer, 1, frame->flag);
		write_le(&writer, 2, frame->function);
	}
	if (!frame->v1 || frame->length >= V1_JUMBO)
		write_le(&writer, 2, frame->length);
	write_bytes(&writer, frame->payload, frame->length);
	if (writer.overrun)
		return 0;
	write_le(&writer, 1, msp_checksum(frame->v1, out + PREAMBLE, writer.length - PREAMBLE));
	return writer.overrun ? 0 : writer.length;
}

/* On VERDICT_GOOD, frame->payload points just past the header. */
static enum verdict read_header(const uint8_t *bytes, size_t length, struct msp_frame *frame)
{
	if (length > 1 && bytes[1] != 'X' && bytes[1] != 'M')
		return VERDICT_BAD;
	if (length < PREAMBLE)
		return VERDICT_MORE;
	if (bytes[2] != MSP_REQUEST && bytes[2] != MSP_REPLY && bytes[2] != MSP_ERROR)
		return VERDICT_BAD;

	struct reader reader = reader_of(bytes + PREAMBLE, length - PREAMBLE);

	*frame = (struct msp_frame){ .direction = bytes[2], .v1 = bytes[1] == 'M' };
	if (frame->v1) {
		frame->length = read_le(&reader, 1);
		frame->function = read_le(&reader, 1);
	} else {
		frame->flag = read_le(&reader, 1);
		frame->function = read_le(&reader, 2);
	}
	if (!frame->v1 || frame->length == V1_JUMBO)
		frame->length = read_le(&reader, 2);
	frame->payload = reader.at;
	if (reader.overrun)
		return VERDICT_MORE;
	return frame->length <= MSP_MAX_PAYLOAD ? VERDICT_GOOD : VERDICT_BAD;
}

static enum verdict judge(struct msp_decoder *decoder, struct msp_candidate *candidate,
			  struct msp_frame *frame)
{
	const uint8_t *bytes = decoder->buffer + candidate->start;
	size_t length = decoder->length - candidate->start;

	if (length < candidate->size)
		return VERDICT_MORE;

	enum verdict header = read_header(bytes, length, frame);

	if (header != VERDICT_GOOD)
		return header;
	candidate->size = (size_t)(frame->payload - bytes) + frame->length + 1;
	if (length < candidate->size)
		return VERDICT_MORE;
	if (msp_checksum(frame->v1, bytes + PREAMBLE, length - PREAMBLE - 1) == bytes[length - 1])
		return VERDICT_GOOD;
	decoder->bad_checksums++;
	return VERDICT_BAD;
}

static void drop_candidates(struct msp_decoder *decoder, size_t first, size_t count)
{
	decoder->candidate_count -= count;
	memmove(decoder->candidates + first, decoder->candidates + first + count,
		(decoder->candidate_count - first) * sizeof(decoder->candidates[0]));
}

/* The oldest candidate is never longer than half the buffer, so this always frees room. */
static void compact(struct msp_decoder *decoder)
{
	size_t dead = decoder->candidates[0].start;

	decoder->length -= dead;
	memmove(decoder->buffer, decoder->buffer + dead, decoder->length);
	for (size_t i = 0; i < decoder->candidate_count; i++)
		decoder->candidates[i].start -= dead;
}

static void store(struct msp_decoder *decoder, uint8_t byte)
{
	if (!decoder->candidate_count)
		decoder->length = 0;
	else if (decoder->length == sizeof(decoder->buffer))
		compact(decoder);
	if (byte == '$') {
		if (decoder->candidate_count == MSP_MAX_CANDIDATES)
			drop_candidates(decoder, 0, 1);
		decoder->candidates[decoder->candidate_count++] =
			(struct msp_candidate){ .start = decoder->length };
	}
	decoder->buffer[decoder->length++] = byte;
}

/* Newest first: a frame outranks a false header around it that ends on the same byte. Candidates
 * that began inside the winner stay, since one false header in 256 passes its checksum. */
static bool find_frame(struct msp_decoder *decoder, struct msp_frame *out)
{
	for (size_t i = decoder->candidate_count; i-- > 0;) {
		enum verdict verdict = judge(decoder, &decoder->candidates[i], out);

		if (verdict == VERDICT_BAD)
			drop_candidates(decoder, i, 1);
		if (verdict == VERDICT_GOOD) {
			drop_candidates(decoder, 0, i + 1);
			decoder->frames++;
			return true;
		}
	}
	return false;
}

bool msp_decode(struct msp_decoder *decoder, struct reader *input, struct msp_frame *out)
{
	while (input->left) {
		decoder->bytes++;
		store(decoder, read_le(input, 1));
		if (find_frame(decoder, out))
			return true;
	}
	return false;
}

void msp_decoder_reset(struct msp_decoder *decoder)
{
	decoder->candidate_count = 0;
}

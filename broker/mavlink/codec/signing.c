#include "broker/mavlink/codec/signing.h"

#include "libcommon/base/file.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum { STAMP_LENGTH = 6, DIGEST_LENGTH = 6, MAX_KEY_FILE = 1024 };
static const int64_t epoch_wall_ms = 1420070400000;

bool mav_key_load(const char *path, struct mav_key *key, struct error *error)
{
	size_t file_length;
	char *content = file_read_text(path, MAX_KEY_FILE, &file_length, error);

	if (!content)
		return false;

	const char *text = text_trim(content);
	size_t length = strlen(text);

	if (length != 2 * sizeof(key->bytes) ||
	    sodium_hex2bin(key->bytes, sizeof(key->bytes), text, length, NULL, NULL, NULL) != 0)
		crypto_hash_sha256(key->bytes, (const uint8_t *)text, length);
	sodium_memzero(content, file_length);
	free(content);
	return length > 0 || FAIL(error, "%s holds no key or passphrase", path);
}

uint64_t mav_stamp_at(int64_t wall_ms)
{
	return wall_ms > epoch_wall_ms ? (uint64_t)(wall_ms - epoch_wall_ms) * 100 : 0;
}

void mav_signer_advance(struct mav_signer *signer, uint64_t stamp)
{
	if (stamp > signer->stamp)
		signer->stamp = stamp;
}

static void digest(const struct mav_key *key, const uint8_t *bytes, size_t length,
		   uint8_t out[DIGEST_LENGTH])
{
	crypto_hash_sha256_state state;
	uint8_t hash[crypto_hash_sha256_BYTES];

	crypto_hash_sha256_init(&state);
	crypto_hash_sha256_update(&state, key->bytes, sizeof(key->bytes));
	crypto_hash_sha256_update(&state, bytes, length);
	crypto_hash_sha256_final(&state, hash);
	memcpy(out, hash, DIGEST_LENGTH);
}

size_t mav_sign(struct mav_signer *signer, uint8_t frame[MAV_FRAME_MAX], size_t length)
{
	struct mav_frame parsed;

	if (mav_parse(frame, length, &parsed) != MAV_PARSED || parsed.version != 2 || !parsed.type)
		return length;

	size_t at = parsed.length - (parsed.is_signed ? MAV_SIGNATURE_LENGTH : 0);

	frame[2] |= 1;
	mav_write_crc(frame, parsed.type);
	frame[at++] = signer->link_id;
	signer->stamp++;
	memcpy(frame + at, &signer->stamp, STAMP_LENGTH);
	at += STAMP_LENGTH;
	digest(&signer->key, frame, at, frame + at);
	return at + DIGEST_LENGTH;
}

static struct mav_stream *find_stream(struct mav_streams *streams, const struct mav_stream *heard)
{
	for (size_t i = 0; i < streams->count; i++) {
		struct mav_stream *stream = &streams->list[i];

		if (stream->sysid == heard->sysid && stream->compid == heard->compid &&
		    stream->link_id == heard->link_id)
			return stream;
	}
	return NULL;
}

/* When all are taken, the one that has been silent for longest. */
static struct mav_stream *spare_stream(struct mav_streams *streams)
{
	struct mav_stream *oldest = streams->list;

	if (streams->count < MAV_MAX_STREAMS)
		return &streams->list[streams->count++];
	for (size_t i = 1; i < streams->count; i++)
		if (streams->list[i].stamp < oldest->stamp)
			oldest = &streams->list[i];
	return oldest;
}

enum mav_signature mav_verify(struct mav_signer *signer, struct mav_streams *streams,
			      const struct mav_frame *frame, uint64_t oldest)
{
	if (!frame->is_signed)
		return MAV_UNSIGNED;

	const uint8_t *signature = frame->bytes + frame->length - MAV_SIGNATURE_LENGTH;
	struct mav_stream heard = { frame->sysid, frame->compid, signature[0], 0 };
	uint8_t expected[DIGEST_LENGTH];

	digest(&signer->key, frame->bytes, frame->length - DIGEST_LENGTH, expected);
	if (sodium_memcmp(expected, signature + 1 + STAMP_LENGTH, DIGEST_LENGTH) != 0)
		return MAV_WRONG_KEY;
	memcpy(&heard.stamp, signature + 1, STAMP_LENGTH);

	struct mav_stream *stream = find_stream(streams, &heard);

	if (stream ? heard.stamp <= stream->stamp : heard.stamp < oldest)
		return MAV_REPLAYED;
	*(stream ? stream : spare_stream(streams)) = heard;
	mav_signer_advance(signer, heard.stamp);
	return MAV_SIGNATURE_GOOD;
}

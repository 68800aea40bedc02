/* Signs fleetd's calls to plugins, and verifies them, refusing replays. */
#include "libcommon/http/signature.h"

#include "libcommon/base/table.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING

enum { NONCE_BYTES = 16, STAMP_SIZE = 48 };

struct signature_checker {
	uint8_t key[crypto_sign_PUBLICKEYBYTES];
	bool has_key;
	int64_t born_ms;

	/* A stamp is good for two windows, so the older table can go after that long. */
	struct table seen, seen_before;
	int64_t rotated_ms;
};

static void start_sodium(void)
{
	if (sodium_init() < 0)
		abort();
}

static bool decode_exactly(const char *text, uint8_t *out, size_t size)
{
	size_t length;

	return sodium_base642bin(out, size, text, strlen(text), NULL, &length, NULL, BASE64) == 0 &&
	       length == size;
}

/* `stamp` is "TIME.NONCE". No field can hold a line break, as each is part of an HTTP header. */
static uint8_t *signed_bytes(const struct signed_call *call, const char *stamp, size_t *length)
{
	char *head = xasprintf("muster-call-1\n%s\n%s\n%s\n%s\n%s\n",
			       http_method_name(call->method), call->target, call->plugin,
			       call->operator_name ? call->operator_name : "", stamp);
	size_t head_length = strlen(head);
	uint8_t *bytes = xreallocarray(head, head_length + call->length, 1);

	if (call->length)
		memcpy(bytes + head_length, call->body, call->length);
	*length = head_length + call->length;
	return bytes;
}

void signature_key_init(struct signature_key *key, const uint8_t *seed)
{
	uint8_t public_key[crypto_sign_PUBLICKEYBYTES];

	start_sodium();
	if (seed)
		crypto_sign_seed_keypair(public_key, key->secret, seed);
	else
		crypto_sign_keypair(public_key, key->secret);
	sodium_bin2base64(key->public_text, sizeof(key->public_text), public_key,
			  sizeof(public_key), BASE64);
}

void signature_sign(const struct signature_key *key, const struct signed_call *call,
		    int64_t wall_ms, char out[SIGNATURE_TEXT_SIZE])
{
	uint8_t nonce[NONCE_BYTES];
	uint8_t signature[crypto_sign_BYTES];
	char text[sodium_base64_ENCODED_LEN(crypto_sign_BYTES, BASE64)];
	char stamp[STAMP_SIZE];
	size_t length;

	randombytes_buf(nonce, sizeof(nonce));
	TEXT_SET(stamp, "%" PRId64 ".%s", wall_ms,
		 sodium_bin2base64(text, sizeof(text), nonce, sizeof(nonce), BASE64));

	uint8_t *bytes = signed_bytes(call, stamp, &length);

	crypto_sign_detached(signature, NULL, bytes, length, key->secret);
	free(bytes);
	text_format(out, SIGNATURE_TEXT_SIZE, "%s.%s", stamp,
		    sodium_bin2base64(text, sizeof(text), signature, sizeof(signature), BASE64));
}

struct signature_checker *signature_checker_new(int64_t wall_ms)
{
	struct signature_checker *checker = NEW(struct signature_checker);

	start_sodium();
	checker->born_ms = wall_ms;
	checker->rotated_ms = wall_ms;
	return checker;
}

void signature_checker_free(struct signature_checker *checker)
{
	if (!checker)
		return;
	table_clear(&checker->seen, NULL);
	table_clear(&checker->seen_before, NULL);
	free(checker);
}

bool signature_checker_trust(struct signature_checker *checker, const char *public_text)
{
	uint8_t key[sizeof(checker->key)];

	if (!decode_exactly(public_text, key, sizeof(key)))
		return false;
	memcpy(checker->key, key, sizeof(key));
	checker->has_key = true;
	return true;
}

const char *signature_verdict_text(enum signature_verdict verdict)
{
	static const char *const texts[] = {
		[SIGNATURE_GOOD] = "the call is signed by fleetd",
		[SIGNATURE_MALFORMED] = "the call is not signed: go through the fleet API",
		[SIGNATURE_WRONG] = "the call's signature is not that of this plugin's fleetd",
		[SIGNATURE_STALE] = "the call is too old, or the two machines' clocks differ",
		[SIGNATURE_REPLAYED] = "the call was already made once",
	};

	return texts[verdict];
}

static bool parse_header(const char *header, char stamp[STAMP_SIZE], int64_t *signed_ms,
			 uint8_t signature[crypto_sign_BYTES])
{
	const char *last = header ? strrchr(header, '.') : NULL;
	char digits[STAMP_SIZE];

	if (!last || last - header >= STAMP_SIZE)
		return false;
	text_format(stamp, STAMP_SIZE, "%.*s", (int)(last - header), header);
	TEXT_SET(digits, "%.*s", (int)strcspn(stamp, "."), stamp);
	return text_to_integer(digits, signed_ms) &&
	       decode_exactly(last + 1, signature, crypto_sign_BYTES);
}

static void follow_clock(struct signature_checker *checker, int64_t wall_ms)
{
	/* A field computer's clock may be set back once it has a fix, which must lock nobody out.
	 */
	if (wall_ms < checker->born_ms)
		checker->born_ms = wall_ms - SIGNATURE_WINDOW_MS;
	if (wall_ms < checker->rotated_ms)
		checker->rotated_ms = wall_ms;
	if (wall_ms - checker->rotated_ms > 2 * SIGNATURE_WINDOW_MS) {
		table_clear(&checker->seen_before, NULL);
		checker->seen_before = checker->seen;
		checker->seen = (struct table){ 0 };
		checker->rotated_ms = wall_ms;
	}
}

enum signature_verdict signature_check(struct signature_checker *checker,
				       const struct signed_call *call, const char *header,
				       int64_t wall_ms)
{
	uint8_t signature[crypto_sign_BYTES];
	char stamp[STAMP_SIZE];
	int64_t signed_ms;
	size_t length;

	if (!parse_header(header, stamp, &signed_ms, signature))
		return SIGNATURE_MALFORMED;

	uint8_t *bytes = signed_bytes(call, stamp, &length);
	bool genuine = checker->has_key &&
		       crypto_sign_verify_detached(signature, bytes, length, checker->key) == 0;

	free(bytes);
	if (!genuine)
		return SIGNATURE_WRONG;
	follow_clock(checker, wall_ms);
	if (signed_ms < checker->born_ms || signed_ms < wall_ms - SIGNATURE_WINDOW_MS ||
	    signed_ms > wall_ms + SIGNATURE_WINDOW_MS)
		return SIGNATURE_STALE;
	if (table_get(&checker->seen_before, stamp) || table_put(&checker->seen, stamp, checker))
		return SIGNATURE_REPLAYED;
	return SIGNATURE_GOOD;
}

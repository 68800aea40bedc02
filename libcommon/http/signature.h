/* How a plugin knows that a call comes from fleetd: an Ed25519 signature over the method, target,
 * plugin, operator, time, a nonce and the body. muster-plugin(7) gives the bytes. */
#pragma once

#include "libcommon/http/http.h"

/* "TIME.NONCE.SIGNATURE" */
#define SIGNATURE_HEADER "X-Muster-Signature"
#define OPERATOR_HEADER "X-DroneOS-Operator"

enum {
	SIGNATURE_TEXT_SIZE = 136,
	SIGNATURE_KEY_TEXT_SIZE = 44,
	SIGNATURE_SEED_SIZE = 32,
	SIGNATURE_WINDOW_MS = 30000, /* how far the two clocks may differ */
};

struct signed_call {
	enum http_method method;
	const char *target; /* path and query as sent, less the prefix of the service's URL */
	const char *plugin;
	const char *operator_name; /* OPERATOR_HEADER of a proxied call; NULL for fleetd's own */
	const void *body;
	size_t length;
};

struct signature_key {
	uint8_t secret[64];
	char public_text[SIGNATURE_KEY_TEXT_SIZE]; /* base64url */
};

/* From SIGNATURE_SEED_SIZE random bytes that the caller keeps, or, with NULL, a new key. The SDK
 * follows a change of key by itself, so a key need not outlive its process. */
void signature_key_init(struct signature_key *key, const uint8_t *seed);

/* The value of SIGNATURE_HEADER. */
void signature_sign(const struct signature_key *key, const struct signed_call *call,
		    int64_t wall_ms, char out[SIGNATURE_TEXT_SIZE]);

/* The receiving side. It remembers the calls that it accepted, and refuses those signed before it
 * was made. */
struct signature_checker;

struct signature_checker *signature_checker_new(int64_t wall_ms) NEVER_NULL;
void signature_checker_free(struct signature_checker *checker);

/* Replaces the trusted key. False if the text is no key. */
bool signature_checker_trust(struct signature_checker *checker, const char *public_text);

enum signature_verdict {
	SIGNATURE_GOOD,
	SIGNATURE_MALFORMED, /* or absent */
	SIGNATURE_WRONG,     /* not this call, not the trusted key, or there is no key yet */
	SIGNATURE_STALE,
	SIGNATURE_REPLAYED,
};
const char *signature_verdict_text(enum signature_verdict verdict);

/* `header` may be NULL. */
enum signature_verdict signature_check(struct signature_checker *checker,
				       const struct signed_call *call, const char *header,
				       int64_t wall_ms);

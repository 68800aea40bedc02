/* The WebSocket handshake. It avoids OpenSSL 3's usual SHA-1 call, which loads providers that cost
 * megabytes in a daemon without TLS. */
#define OPENSSL_API_COMPAT 10101

#include "libcommon/http/handshake.h"

#include <openssl/sha.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { BASE64 = sodium_base64_VARIANT_ORIGINAL, NONCE_BYTES = 16 };

const char *handshake_find_item(const char *list, const char *prefix, size_t *length)
{
	while (list && *(list += strspn(list, ", \t"))) {
		*length = strcspn(list, ", \t");
		if (strncasecmp(list, prefix, strlen(prefix)) == 0)
			return list;
		list += *length;
	}
	return NULL;
}

bool handshake_has_item(const char *list, const char *item)
{
	for (size_t length; (list = handshake_find_item(list, item, &length)); list += length)
		if (length == strlen(item))
			return true;
	return false;
}

static void accept_of(const char *key, char out[HANDSHAKE_ACCEPT_SIZE])
{
	static const char suffix[] = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
	uint8_t hash[SHA_DIGEST_LENGTH];
	SHA_CTX state;

	SHA1_Init(&state);
	SHA1_Update(&state, key, strlen(key));
	SHA1_Update(&state, suffix, strlen(suffix));
	SHA1_Final(hash, &state);
	sodium_bin2base64(out, HANDSHAKE_ACCEPT_SIZE, hash, sizeof(hash), BASE64);
}

static bool is_key(const char *text)
{
	uint8_t nonce[NONCE_BYTES];
	size_t length;

	return text &&
	       sodium_base642bin(nonce, sizeof(nonce), text, strlen(text), NULL, &length, NULL,
				 BASE64) == 0 &&
	       length == sizeof(nonce);
}

int handshake_check_offer(const struct handshake_offer *offer, char accept[HANDSHAKE_ACCEPT_SIZE],
			  struct error *error)
{
	if (!handshake_has_item(offer->upgrade, "websocket") ||
	    !handshake_has_item(offer->connection, "upgrade")) {
		error_set(error, "this path is a WebSocket");
		return 426;
	}
	if (!offer->version || strcmp(offer->version, "13") != 0) {
		error_set(error, "only version 13 of WebSocket is spoken here");
		return 426;
	}
	if (!is_key(offer->key)) {
		error_set(error, "Sec-WebSocket-Key must be 16 bytes in base64");
		return 400;
	}
	accept_of(offer->key, accept);
	return 101;
}

/* For free(); NULL if absent. */
static char *header_of(const char *answer, const char *name)
{
	char start[40];

	TEXT_SET(start, "\r\n%s:", name);

	const char *value = strcasestr(answer, start);

	if (!value)
		return NULL;
	value += strlen(start);
	value += strspn(value, " \t");

	size_t length = strcspn(value, "\r\n");

	while (length && strchr(" \t", value[length - 1]))
		length--;
	return must(strndup(value, length));
}

static int status_of(const char *answer)
{
	const char *digits = strchr(answer, ' ');

	if (strncmp(answer, "HTTP/1.", 7) != 0 || !digits || strspn(digits + 1, "0123456789") != 3)
		return 0;
	return (int)strtol(digits, NULL, 10);
}

bool handshake_check_answer(const char *answer, const char *key, int *status, struct error *error)
{
	*status = status_of(answer);
	if (!*status)
		return FAIL(error, "the answer is not HTTP");
	if (*status != 101)
		return FAIL(error, "the server refused the WebSocket with status %d", *status);

	char expected[HANDSHAKE_ACCEPT_SIZE];
	char *upgrade = header_of(answer, "Upgrade");
	char *connection = header_of(answer, "Connection");
	char *accept = header_of(answer, "Sec-WebSocket-Accept");
	char *extensions = header_of(answer, "Sec-WebSocket-Extensions");

	accept_of(key, expected);

	bool ok = handshake_has_item(upgrade, "websocket") &&
		  handshake_has_item(connection, "upgrade") && accept &&
		  strcmp(accept, expected) == 0 && !(extensions && *extensions);

	free(upgrade);
	free(connection);
	free(accept);
	free(extensions);
	return ok || FAIL(error, "the server's WebSocket handshake is wrong");
}

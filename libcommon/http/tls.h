/* TLS 1.2 or later under a bufferevent, on OpenSSL. There is no way to fall back to plain text.
 * OpenSSL is not started before the first of these is made. */
#pragma once

#include "libcommon/base/base.h"

struct bufferevent;
struct event_base;
struct tls;

/* "sha256//BASE64" of a public key, as curl's --pinnedpubkey takes it. */
enum { TLS_PIN_SIZE = 56 };

/* Which servers a client trusts. Zeroed: the system's authorities, and those in SSL_CERT_FILE. */
struct tls_trust {
	const char *ca_file; /* only these authorities */
	const char *pin;     /* only this key, whatever its certificate says */
	bool system_too;     /* the system's authorities beside those of `ca_file` */
	bool anyone;	     /* no check at all, which only a user's own flag may ask for */
};

/* PEM files: the certificate followed by its chain, and a key without a passphrase. */
struct tls *tls_server_new(const char *certificate_file, const char *key_file, struct error *error);
struct tls *tls_client_new(const struct tls_trust *trust, struct error *error);

/* Accepts NULL. A client's streams must be freed first. */
void tls_free(struct tls *tls);

/* The pin of a server's own public key. */
const char *tls_pin(const struct tls *tls) NEVER_NULL;

/* Streams that have no socket yet, and close the one that they get. */
struct bufferevent *tls_accept(struct tls *tls, struct event_base *base) NEVER_NULL;
struct bufferevent *tls_connect(struct tls *tls, struct event_base *base,
				const char *host) NEVER_NULL;

/* Why TLS failed on a stream, or NULL if it has none or something else did. */
const char *tls_problem(struct bufferevent *stream);

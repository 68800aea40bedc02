/* OpenSSL contexts and streams for servers and clients. */
#include "libcommon/http/tls.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

struct tls {
	SSL_CTX *context;
	char pin[TLS_PIN_SIZE];
};

static struct tls *tls_new(const SSL_METHOD *method)
{
	struct tls *tls = NEW(struct tls);

	tls->context = must(SSL_CTX_new(method));
	SSL_CTX_set_min_proto_version(tls->context, TLS1_2_VERSION);
	/* HTTP and WebSocket mark their own ends, and few peers send TLS close_notify. */
	SSL_CTX_set_options(tls->context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_mode(tls->context, SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_session_cache_mode(tls->context, SSL_SESS_CACHE_OFF);
	return tls;
}

void tls_free(struct tls *tls)
{
	if (!tls)
		return;
	SSL_CTX_free(tls->context);
	free(tls);
}

static struct tls *give_up(struct tls *tls, const char *file, const char *what, struct error *error)
{
	unsigned long code = ERR_peek_error();
	const char *cause = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code))
						   : ERR_reason_error_string(code);

	error_set(error, "%s: cannot be used as %s: %s", file, what, cause ?: "unknown cause");
	ERR_clear_error();
	tls_free(tls);
	return NULL;
}

static void pin_of(X509 *certificate, char out[TLS_PIN_SIZE])
{
	uint8_t *key = NULL;
	int length = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &key);
	uint8_t hash[crypto_hash_sha256_BYTES];
	char text[TLS_PIN_SIZE];

	crypto_hash_sha256(hash, must(key), (size_t)length);
	OPENSSL_free(key);
	text_format(out, TLS_PIN_SIZE, "sha256//%s",
		    sodium_bin2base64(text, sizeof(text), hash, sizeof(hash),
				      sodium_base64_VARIANT_ORIGINAL));
}

struct tls *tls_server_new(const char *certificate_file, const char *key_file, struct error *error)
{
	static char no_passphrase[] = "";
	struct tls *tls = tls_new(TLS_server_method());

	/* Otherwise OpenSSL would prompt for a passphrase on the terminal. */
	SSL_CTX_set_default_passwd_cb_userdata(tls->context, no_passphrase);
	if (SSL_CTX_use_certificate_chain_file(tls->context, certificate_file) != 1)
		return give_up(tls, certificate_file, "a certificate in PEM", error);
	pin_of(SSL_CTX_get0_certificate(tls->context), tls->pin);
	if (SSL_CTX_use_PrivateKey_file(tls->context, key_file, SSL_FILETYPE_PEM) != 1 ||
	    SSL_CTX_check_private_key(tls->context) != 1)
		return give_up(tls, key_file, "the certificate's key, in PEM with no passphrase",
			       error);
	return tls;
}

const char *tls_pin(const struct tls *tls)
{
	return tls->pin;
}

static int check_pin(X509_STORE_CTX *chain, void *context)
{
	const struct tls *tls = context;
	char shown[TLS_PIN_SIZE];

	pin_of(X509_STORE_CTX_get0_cert(chain), shown);
	if (strcmp(shown, tls->pin) == 0)
		return 1;
	X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_UNTRUSTED);
	return 0;
}

struct tls *tls_client_new(const struct tls_trust *trust, struct error *error)
{
	struct tls *tls = tls_new(TLS_client_method());
	const char *file = trust->ca_file ?: getenv("SSL_CERT_FILE");

	if (trust->anyone)
		return tls;
	SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER, NULL);
	if (trust->pin) {
		TEXT_SET(tls->pin, "%s", trust->pin);
		SSL_CTX_set_cert_verify_callback(tls->context, check_pin, tls);
		return tls;
	}
	if (file && *file && SSL_CTX_load_verify_file(tls->context, file) != 1)
		return give_up(tls, file, "a list of authorities in PEM", error);
	/* The certificate folder is read on demand; loading the system's whole bundle would block
	 * the loop. */
	if (!trust->ca_file || trust->system_too)
		SSL_CTX_set_default_verify_dir(tls->context);
	return tls;
}

static struct bufferevent *stream_of(struct event_base *base, SSL *session,
				     enum bufferevent_ssl_state state)
{
	struct bufferevent *stream = must(
		bufferevent_openssl_socket_new(base, -1, session, state, BEV_OPT_CLOSE_ON_FREE));

	bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
	return stream;
}

struct bufferevent *tls_accept(struct tls *tls, struct event_base *base)
{
	return stream_of(base, must(SSL_new(tls->context)), BUFFEREVENT_SSL_ACCEPTING);
}

struct bufferevent *tls_connect(struct tls *tls, struct event_base *base, const char *host)
{
	SSL *session = must(SSL_new(tls->context));
	X509_VERIFY_PARAM *expected = SSL_get0_param(session);

	if (X509_VERIFY_PARAM_set1_ip_asc(expected, host) != 1) {
		if (X509_VERIFY_PARAM_set1_host(expected, host, 0) != 1)
			abort();
		SSL_set_tlsext_host_name(session, host);
	}
	ERR_clear_error();
	return stream_of(base, session, BUFFEREVENT_SSL_CONNECTING);
}

const char *tls_problem(struct bufferevent *stream)
{
	const SSL *session = bufferevent_openssl_get_ssl(stream);

	if (!session)
		return NULL;
	if (SSL_get_verify_mode(session) != SSL_VERIFY_NONE &&
	    SSL_get_verify_result(session) != X509_V_OK)
		return X509_verify_cert_error_string(SSL_get_verify_result(session));
	for (unsigned long code; (code = bufferevent_get_openssl_error(stream));)
		if (ERR_GET_LIB(code) == ERR_LIB_SSL)
			return ERR_reason_error_string(code);
	return NULL;
}

/* What the HTTP and WebSocket clients require of a server. */
#include "test/unit/libcommon/echo.h"

#include <stdlib.h>

static struct http_response call(const char *url)
{
	struct http_client *client = http_client_new(echo.base);
	struct kept_response kept = { 0 };

	/* The second finds the first's connection. */
	for (int count = 1; count <= 2; count++) {
		http_client_call(
			client,
			&(struct http_call_options){ HTTP_GET, url, "/", .timeout_ms = 20000 },
			loopback_keep_response, &kept);
		LOOP_UNTIL(echo.base, kept.count == count, 30);
	}
	http_client_free(client);
	return kept.is;
}

static const struct {
	const char *names;
	bool trusted;
	const char *complaint;
} certificates[] = {
	{ "IP:127.0.0.1", true, NULL },
	{ "IP:127.0.0.1", false, "self-signed" },
	{ "IP:127.0.0.2,DNS:base.example", true, "mismatch" },
};

START_TEST(clients_verify_certificates)
{
	struct certificate certificate = certificate_make(certificates[_i].names);
	const char *url = echo_start(&certificate), *complaint = certificates[_i].complaint;

	if (certificates[_i].trusted)
		setenv("SSL_CERT_FILE", certificate.file, 1);

	struct http_response response = call(url);

	echo_dial(url, NULL);
	if (complaint) {
		ck_assert_int_eq(response.outcome, HTTP_NOT_SENT);
		ASSERT_CONTAINS(response.problem, complaint);
		ASSERT_CONTAINS(echo.near.reason, complaint);
		ck_assert_uint_eq(http_server_figures(echo.server)->replies[2], 0);
	} else {
		ck_assert_str_eq(response.body, "\"hello\"");
		ck_assert(echo.near.open);
		websocket_free(echo.near.socket);
	}
	ck_assert_int_ne(call(test_text("http%s", url + 5)).outcome, HTTP_ANSWERED);
	echo_stop();
}
END_TEST

START_TEST(tls_never_falls_back)
{
	const char *url = test_text("https%s", echo_start(NULL) + 4);
	struct http_client *client = http_client_new(echo.base);
	struct kept_response kept = { 0 };

	http_client_call(client,
			 &(struct http_call_options){ HTTP_GET, url, "/", .timeout_ms = 300 },
			 loopback_keep_response, &kept);
	LOOP_UNTIL(echo.base, kept.count, 20);
	ck_assert_int_eq(kept.is.outcome, HTTP_NOT_SENT);
	http_client_free(client);
	echo_dial("ftp://127.0.0.1", NULL);
	ck_assert_int_eq(echo.near.code, WEBSOCKET_BROKEN);
	echo_stop();
}
END_TEST

TEST_MAIN(60, EACH(clients_verify_certificates, certificates), ONCE(tls_never_falls_back))

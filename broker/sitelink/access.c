#include "broker/sitelink/access.h"

#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SERVERS = 16 };

/* libnats starts its messages with a source file and line, which are left out. */
bool line_explain(natsStatus status, struct error *error)
{
	const char *text = nats_GetLastError(NULL);
	const char *cause = text ? strstr(text, "): ") : NULL;

	return status == NATS_OK ||
	       FAIL(error, "%s", cause ? cause + strlen("): ") : natsStatus_GetText(status));
}

static bool set_servers(natsOptions *options, const char *urls, bool *secure, struct error *error)
{
	const char *servers[MAX_SERVERS];
	char *copy = xstrdup(urls);
	int count = 0, secure_count = 0;
	bool ok = true;

	for (char *rest = copy; ok && rest && count < MAX_SERVERS; count++) {
		servers[count] = strsep(&rest, ",");

		bool tls = strncmp(servers[count], "tls://", strlen("tls://")) == 0;

		secure_count += tls;
		if (strchr(servers[count], '@'))
			ok = FAIL(error, "other users can read a command line: give --user and "
					 "--password-file, not a password in the URL");
		else if (!tls && strncmp(servers[count], "nats://", strlen("nats://")) != 0)
			ok = FAIL(error, "a NATS URL is tls://HOST:PORT or nats://HOST:PORT");
		else if (rest && count + 1 == MAX_SERVERS)
			ok = FAIL(error, "give at most %d NATS URLs", MAX_SERVERS);
	}
	*secure = secure_count > 0;
	if (ok && *secure && secure_count != count)
		ok = FAIL(error, "either every NATS URL starts with tls:// or none does");
	ok = ok && line_explain(natsOptions_SetServers(options, servers, count), error);
	free(copy);
	return ok;
}

bool line_access_apply(natsOptions *options, const struct line_access *access, struct error *error)
{
	/* Checked here, because libnats does not say why it cannot open a file. */
	const char *files[] = { access->creds_file, access->ca_file, access->certificate_file,
				access->key_file };
	natsStatus status = NATS_OK;
	bool secure;

	if (!set_servers(options, access->urls, &secure, error))
		return false;
	if (!secure && (access->ca_file || access->certificate_file))
		return FAIL(error, "--tls-ca and --tls-cert need a URL that starts with tls://");
	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		if (files[i] && eaccess(files[i], R_OK) != 0)
			return FAIL(error, "%s: %m", files[i]);
	if (secure)
		status = natsOptions_SetSecure(options, true);
	if (!status && access->ca_file)
		status = natsOptions_LoadCATrustedCertificates(options, access->ca_file);
	if (!status && access->certificate_file)
		status = natsOptions_LoadCertificatesChain(options, access->certificate_file,
							   access->key_file);
	if (!status && access->user)
		status = natsOptions_SetUserInfo(options, access->user, access->password);
	if (!status && access->creds_file)
		status = natsOptions_SetUserCredentialsFromFiles(options, access->creds_file, NULL);
	return line_explain(status, error);
}

bool line_access_check(const struct line_access *access, struct error *error)
{
	natsOptions *options = NULL;

	/* The library's threads may still be ending when the process exits. */
	OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);

	bool ok = line_explain(natsOptions_Create(&options), error) &&
		  line_access_apply(options, access, error);

	natsOptions_Destroy(options);
	return ok;
}

#include "broker/sitelink/centre.h"
#include "broker/sitelink/local_site.h"
#include "libcommon/base/file.h"
#include "libcommon/bus/site.h"
#include "libcommon/daemon/daemon.h"

#include <stdlib.h>

#define PROGRAM "sitelinkd"

enum { PASSWORD_FILE_BYTES = 4096 };

/* For free(). The end of the line is no part of it. */
static char *read_password(const char *path)
{
	struct error error;
	char *text = file_read_text(path, PASSWORD_FILE_BYTES, NULL, &error);

	if (!text)
		log_fatal("%s", error.text);

	size_t length = strcspn(text, "\r\n");

	if (!length || text[length + strspn(text + length, "\r\n \t")]) {
		free(text);
		log_fatal("%s must hold the password alone, on its first line", path);
	}
	text[length] = '\0';
	return text;
}

static void check_flags(const char *site, bool centre, const struct line_access *access,
			const char *password_file)
{
	struct error error;

	if (!site == !centre)
		usage_error(PROGRAM, "give either --site NAME or --centre");
	if (site && !site_name_is_valid(site))
		usage_error(PROGRAM,
			    "the site name " SITE_LOCAL " is kept for a centre's own vehicles");
	if (!access->user != !password_file)
		usage_error(PROGRAM, "give both --user and --password-file, or neither");
	if (access->user && access->creds_file)
		usage_error(PROGRAM, "give --user or --creds, not both");
	if (!access->certificate_file != !access->key_file)
		usage_error(PROGRAM, "give both --tls-cert and --tls-key, or neither");
	if (!line_access_check(access, &error))
		usage_error(PROGRAM, "%s", error.text);
}

static void run_site(struct daemon *daemon, const char *site, const struct line_access *access,
		     double rate_hz)
{
	struct local_site *local =
		local_site_open(daemon->base, daemon->dir, site, access, rate_hz);

	daemon_ready("as the site %s", site);
	daemon_run(daemon);
	local_site_close(local);
}

static void run_centre(struct daemon *daemon, const struct line_access *access)
{
	daemon_raise_descriptor_limit();

	struct centre *centre = centre_open(daemon->base, daemon->dir, access);

	daemon_ready("as the centre");
	daemon_run(daemon);
	centre_close(centre);
}

int main(int argc, char **argv)
{
	struct line_access access = { 0 };
	const char *site = NULL, *password_file = NULL;
	bool centre = false;
	double rate_hz;
	const struct flag flags[] = {
		{ "nats", "URL", "tls://HOST:PORT or nats://HOST:PORT; commas between a cluster's",
		  flag_text, &access.urls, .required = true },
		{ "site", "NAME", "join the centre as this site", flag_name, .target = &site },
		{ "centre", NULL, "be the centre of every site", .target = &centre },
		{ "rate", "HZ", "how often a site sends each vehicle's telemetry", flag_number,
		  &rate_hz, .fallback = "5", .min = 1, .max = 10 },
		{ "user", "NAME", "the NATS user", flag_text, .target = &access.user },
		{ "password-file", "FILE", "that user's password", flag_text,
		  .target = &password_file },
		{ "creds", "FILE", "a NATS credentials file, in place of a user", flag_text,
		  .target = &access.creds_file },
		{ "tls-ca", "FILE", "also trust the authorities in this PEM file", flag_text,
		  .target = &access.ca_file },
		{ "tls-cert", "FILE", "a client certificate, in PEM", flag_text,
		  .target = &access.certificate_file },
		{ "tls-key", "FILE", "its key, in PEM", flag_text, .target = &access.key_file },
		{ 0 },
	};
	struct daemon daemon;

	daemon_parse(&daemon, PROGRAM, "Joins a site to its centre, over NATS.", flags, argc, argv);
	check_flags(site, centre, &access, password_file);

	char *password = password_file ? read_password(password_file) : NULL;

	access.password = password;
	daemon_start(&daemon);
	daemon_lock(&daemon, centre ? PROGRAM "-centre" : PROGRAM);
	if (site)
		run_site(&daemon, site, &access, rate_hz);
	else
		run_centre(&daemon, &access);
	free(password);
	daemon_finish(&daemon);
	return EXIT_SUCCESS;
}

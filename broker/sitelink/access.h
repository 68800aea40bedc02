/* The NATS servers' URLs and the credentials for them, as the flags give them. */
#pragma once

#include "libcommon/base/base.h"

#include <nats/nats.h>

/* Members other than the URLs may be NULL. */
struct line_access {
	const char *urls; /* with commas between */
	const char *user, *password;
	const char *creds_file;
	const char *ca_file, *certificate_file, *key_file;
};

/* Reads the URLs and the files, and connects to nothing. Call it before any line is opened. */
bool line_access_check(const struct line_access *access, struct error *error);

bool line_access_apply(natsOptions *options, const struct line_access *access, struct error *error);

/* Whether a call of the library went well, and else its cause. */
bool line_explain(natsStatus status, struct error *error);

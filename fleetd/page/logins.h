/* Codes that each sign one browser in, so that no token has to stand in a link. A code hands over
 * the token that asked for it, and so is worth nothing once that token is revoked. Codes are kept
 * in memory alone. */
#pragma once

#include "libcommon/base/base.h"

enum { LOGIN_LASTS_MS = 15 * 60 * 1000, LOGIN_CODE_SIZE = 33, LOGINS_PER_TOKEN = 8 };

struct logins;

struct logins *logins_new(void) NEVER_NULL;
void logins_free(struct logins *logins);

/* Past LOGINS_PER_TOKEN, that token's oldest code ends. */
void logins_issue(struct logins *logins, const char *token, int64_t now_ms,
		  char code[LOGIN_CODE_SIZE]);

/* The token, for free(); NULL if the code is unknown, used or too old. */
char *logins_redeem(struct logins *logins, const char *code, int64_t now_ms);

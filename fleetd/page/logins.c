#include "fleetd/page/logins.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

struct login {
	LIST_ENTRY(login) link;
	char code[LOGIN_CODE_SIZE];
	char *token;
	int64_t expires_ms;
};

struct logins {
	LIST_HEAD(, login) newest_first;
};

struct logins *logins_new(void)
{
	return NEW(struct logins);
}

static void drop(struct login *login)
{
	LIST_REMOVE(login, link);
	sodium_memzero(login->token, strlen(login->token));
	free(login->token);
	free(login);
}

/* Drops the codes that have expired, and makes room for one more of `token`, if not NULL. */
static void prune(struct logins *logins, const char *token, int64_t now_ms)
{
	int count = 0;

	for (struct login *login = LIST_FIRST(&logins->newest_first), *next; login; login = next) {
		next = LIST_NEXT(login, link);
		if (login->expires_ms <= now_ms ||
		    (token && strcmp(login->token, token) == 0 && ++count >= LOGINS_PER_TOKEN))
			drop(login);
	}
}

void logins_free(struct logins *logins)
{
	prune(logins, NULL, INT64_MAX);
	free(logins);
}

void logins_issue(struct logins *logins, const char *token, int64_t now_ms,
		  char code[LOGIN_CODE_SIZE])
{
	struct login *login = NEW(struct login);
	uint8_t secret[LOGIN_CODE_SIZE / 2];

	prune(logins, token, now_ms);
	randombytes_buf(secret, sizeof(secret));
	sodium_bin2hex(login->code, sizeof(login->code), secret, sizeof(secret));
	login->token = xstrdup(token);
	login->expires_ms = now_ms + LOGIN_LASTS_MS;
	LIST_INSERT_HEAD(&logins->newest_first, login, link);
	memcpy(code, login->code, LOGIN_CODE_SIZE);
}

char *logins_redeem(struct logins *logins, const char *code, int64_t now_ms)
{
	struct login *login;

	if (strlen(code) != LOGIN_CODE_SIZE - 1)
		return NULL;
	LIST_FOREACH(login, &logins->newest_first, link) {
		if (sodium_memcmp(login->code, code, LOGIN_CODE_SIZE) != 0)
			continue;

		char *token = now_ms < login->expires_ms ? xstrdup(login->token) : NULL;

		drop(login);
		return token;
	}
	return NULL;
}

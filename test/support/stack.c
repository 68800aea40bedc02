#include "test/support/stack.h"

#include "libcommon/base/file.h"

#include <sodium.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static const char *read_token(const struct stack *stack, const char *name)
{
	struct error error;
	char *text = file_read_text(test_text("%s/%s.token", stack->dir, name), 1024, NULL, &error);
	const char *token;

	ck_assert_msg(text, "%s", error.text);
	token = test_text("%.*s", (int)strcspn(text, "\r\n"), text);
	free(text);
	return token;
}

void stack_start_fleetd(struct stack *stack, const char *const *fleetd_flags)
{
	const char *argv[32] = { "fleetd", "--listen", "127.0.0.1:0" };

	for (size_t i = 0; fleetd_flags && fleetd_flags[i]; i++) {
		ck_assert_uint_lt(i + 4, ARRAY_LEN(argv));
		argv[i + 3] = fleetd_flags[i];
	}
	if (stack->fleetd)
		process_restart(stack->fleetd);
	else
		stack->fleetd = process_start(stack->dir, argv);
	stack->admin = (struct api){ stack->fleetd->address, read_token(stack, "admin") };
}

struct stack stack_start(const char *const *fleetd_flags)
{
	struct stack stack = { .dir = test_folder() };

	stack.brokerd = process_start(stack.dir, ARGS("brokerd"));
	stack.jobd = process_start(stack.dir, ARGS("jobd"));
	stack_start_fleetd(&stack, fleetd_flags);
	return stack;
}

struct api stack_plugin(const struct stack *stack, const char *id)
{
	return (struct api){ stack->admin.url, read_token(stack, test_text("plugin-%s", id)) };
}

const char *stack_add_account(struct stack *stack, const char *name, const char *role)
{
	const char *token = test_text("token-of-%s", name);
	uint8_t hash[crypto_hash_sha256_BYTES];
	char hex[2 * sizeof(hash) + 1];

	crypto_hash_sha256(hash, (const uint8_t *)token, strlen(token));
	process_stop(stack->fleetd);
	stack_sql(stack,
		  test_text("INSERT INTO operator (name, role, token_sha256) "
			    "VALUES ('%s', '%s', '%s')",
			    name, role, sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash))));
	stack_start_fleetd(stack, NULL);
	return token;
}

static int print_row(void *out, int count, char **values, char **names UNUSED)
{
	for (int i = 0; i < count; i++)
		fprintf(out, "%s%c", values[i] ? values[i] : "", i + 1 < count ? '|' : '\n');
	return 0;
}

const char *stack_sql(const struct stack *stack, const char *sql)
{
	sqlite3 *db;
	char *text;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));
	const char *rows;

	if (stack->fleetd && stack->fleetd->pid)
		api_call(&stack->admin, "GET", "/log?limit=1", NULL);
	sqlite3_open_v2(test_text("%s/fleet.db", stack->dir), &db, SQLITE_OPEN_READWRITE, NULL);
	sqlite3_busy_timeout(db, 10000);
	ck_assert_msg(sqlite3_exec(db, sql, print_row, out, NULL) == SQLITE_OK, "%s: %s", sql,
		      sqlite3_errmsg(db));
	sqlite3_close(db);
	fclose(out);
	rows = test_text("%.*s", length ? (int)length - 1 : 0, text);
	free(text);
	return rows;
}
